# Builds the command and the C libraries with Cargo, and installs them as a package.
cmake_minimum_required(VERSION 3.21)

cmake_path(GET CMAKE_CURRENT_SOURCE_DIR PARENT_PATH crate)
file(STRINGS "${crate}/Cargo.toml" version REGEX "^version = " LIMIT_COUNT 1)
string(REGEX MATCH "[0-9.]+" version "${version}")
project(SpirvAnnotate VERSION ${version} LANGUAGES C
  DESCRIPTION "Read and edit Intel FPGA memory attributes and UserSemantic annotations in SPIR-V")

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
find_program(CARGO cargo REQUIRED)

# The ABI only ever grows, so this number stays.
set(soname libspirv_annotate.so.1)
# What Rust's standard library needs in a static link.
set(system_libraries -lutil -lrt -lpthread -lm -ldl)

set(target_dir "$ENV{CARGO_TARGET_DIR}")
if(NOT target_dir)
  set(target_dir "${PROJECT_BINARY_DIR}/cargo")
endif()
cmake_path(ABSOLUTE_PATH target_dir BASE_DIRECTORY "${crate}")
if(CMAKE_BUILD_TYPE STREQUAL "Debug")
  set(profile dev)
  set(built "${target_dir}/debug")
else()
  set(profile release)
  set(built "${target_dir}/release")
endif()

# The crate types are given here, not in Cargo.toml, so that Rust users do not build them.
set(cargo_options --locked --profile ${profile} --target-dir "${target_dir}")
add_custom_target(cargo ALL
  COMMAND "${CARGO}" build ${cargo_options} --bin spirv-annotate
  COMMAND "${CARGO}" rustc ${cargo_options} --lib --no-default-features --features capi
          --crate-type staticlib,cdylib -- -C link-arg=-Wl,-soname,${soname}
  WORKING_DIRECTORY "${crate}"
  USES_TERMINAL VERBATIM)
file(CREATE_LINK ${soname} "${PROJECT_BINARY_DIR}/libspirv_annotate.so" SYMBOLIC)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/SpirvAnnotate")
configure_package_config_file(cmake/SpirvAnnotateConfig.cmake.in SpirvAnnotateConfig.cmake
  INSTALL_DESTINATION "${package_dir}"
  PATH_VARS CMAKE_INSTALL_BINDIR CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR)
write_basic_package_version_file(SpirvAnnotateConfigVersion.cmake COMPATIBILITY AnyNewerVersion)

# Paths relative to the pkg-config file let the installed tree move.
file(RELATIVE_PATH includedir_from_libdir "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
list(JOIN system_libraries " " system_flags)
configure_file(spirv-annotate.pc.in spirv-annotate.pc @ONLY)

install(PROGRAMS "${built}/spirv-annotate" TYPE BIN)
install(FILES include/spirv_annotate.h TYPE INCLUDE)
install(FILES "${built}/libspirv_annotate.so" TYPE LIB RENAME ${soname})
install(FILES "${built}/libspirv_annotate.a" "${PROJECT_BINARY_DIR}/libspirv_annotate.so" TYPE LIB)
install(FILES "${PROJECT_BINARY_DIR}/spirv-annotate.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
install(FILES
  "${PROJECT_BINARY_DIR}/SpirvAnnotateConfig.cmake"
  "${PROJECT_BINARY_DIR}/SpirvAnnotateConfigVersion.cmake"
  "${crate}/src/cli/cmake/SpirvAnnotateTarget.cmake"
  DESTINATION "${package_dir}")
