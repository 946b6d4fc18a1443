# cmake -B build -DCMAKE_CXX_COMPILER=icpx -DCMAKE_PREFIX_PATH=<where the package is installed>
cmake_minimum_required(VERSION 3.21)
project(Filters LANGUAGES CXX)
find_package(SpirvAnnotate REQUIRED)

add_executable(filters main.cpp reverse.cpp histogram.cpp)
# Rules select by source name, so the variables and their names must reach the SPIR-V.
set_source_files_properties(reverse.cpp histogram.cpp PROPERTIES
  COMPILE_OPTIONS "-fsycl;-fsycl-device-obj=spirv;-fno-sycl-early-optimizations;-fno-discard-value-names")
target_link_options(filters PRIVATE -fsycl)

spirv_annotate_target(filters RULES tuning.toml DENY_WARNINGS)
