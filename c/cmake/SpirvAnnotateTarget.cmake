# spirv_annotate_target(<target> RULES <file> [DENY_WARNINGS] [ALLOW <code>...])
#
# Runs a rule file and `check` on the objects of an executable or a shared library, between compile
# and link. The link takes edited copies, so a change to the rules links again and compiles nothing.
function(spirv_annotate_target target)
  cmake_parse_arguments(PARSE_ARGV 1 arg DENY_WARNINGS RULES ALLOW)
  if(NOT arg_RULES OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "usage: spirv_annotate_target(<target> RULES <file> [DENY_WARNINGS] [ALLOW <code>...])")
  endif()
  get_target_property(type ${target} TYPE)
  if(NOT type MATCHES "^(EXECUTABLE|SHARED_LIBRARY|MODULE_LIBRARY)$")
    message(FATAL_ERROR "${target} has no link step; keep device code in OBJECT libraries, "
                        "and call spirv_annotate_target on the target that links them")
  endif()
  if(NOT CMAKE_GENERATOR MATCHES "Makefiles|Ninja")
    message(FATAL_ERROR "spirv_annotate_target needs a Makefile or Ninja generator")
  endif()

  cmake_path(ABSOLUTE_PATH arg_RULES NORMALIZE)
  list(TRANSFORM arg_ALLOW PREPEND --allow= OUTPUT_VARIABLE check_options)
  if(arg_DENY_WARNINGS)
    list(APPEND check_options --deny-warnings)
  endif()
  get_target_property(cli SpirvAnnotate::cli IMPORTED_LOCATION)
  get_property(earlier_launcher TARGET ${target} PROPERTY CXX_LINKER_LAUNCHER)
  set_property(TARGET ${target} PROPERTY CXX_LINKER_LAUNCHER
    bash "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/annotate-and-link.sh"
    "${cli}" "${CMAKE_AR}" "${arg_RULES}" ${check_options} -- ${earlier_launcher})
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS "${arg_RULES}" "${cli}")
endfunction()
