# Links api.c against each imported library of an installed package.
cmake_minimum_required(VERSION 3.21)
project(ApiTest LANGUAGES C)
find_package(SpirvAnnotate 0.1 REQUIRED)

foreach(kind static shared)
  add_executable(api-${kind} api.c)
  target_compile_options(api-${kind} PRIVATE -std=c11 -Wall -Wextra -Wpedantic -Werror)
  target_link_libraries(api-${kind} PRIVATE SpirvAnnotate::${kind})
endforeach()
