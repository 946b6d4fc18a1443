# An ordinary FPGA build, which knows nothing of spirv-annotate.
CXX = icpx
CXXFLAGS = -fintelfpga

pipes.fpga_emu: pipes.o
	$(CXX) $(CXXFLAGS) pipes.o -o $@

pipes.report: pipes.o
	$(CXX) $(CXXFLAGS) -Xshardware -fsycl-link=early pipes.o -o $@
