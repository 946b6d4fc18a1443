# An ordinary FPGA build, which knows nothing of spirv-annotate.
CXX = icpx
CXXFLAGS = -fintelfpga

histogram.fpga_emu: histogram.o
	$(CXX) $(CXXFLAGS) histogram.o -o $@
