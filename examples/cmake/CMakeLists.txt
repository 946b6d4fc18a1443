# cmake -B build -DCMAKE_CXX_COMPILER=icpx -DCMAKE_PREFIX_PATH=<where the package is installed>
cmake_minimum_required(VERSION 3.21)
project(Filters LANGUAGES CXX)
find_package(SpirvAnnotate REQUIRED)

add_library(kernels STATIC reverse.cpp histogram.cpp)
target_compile_options(kernels PRIVATE -fintelfpga)

add_executable(filters main.cpp)
target_link_libraries(filters PRIVATE kernels)
target_link_options(filters PRIVATE -fintelfpga)

spirv_annotate_target(filters RULES tuning.toml DENY_WARNINGS)
