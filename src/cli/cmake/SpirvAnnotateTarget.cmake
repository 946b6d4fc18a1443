# spirv_annotate_target(<target> RULES <file> [DENY_WARNINGS] [ALLOW <code>...])
#
# Links an executable or a shared library under `spirv-annotate build`, so a change to the rules
# links again and compiles nothing. The tuned modules are kept in <target>.modules.
function(spirv_annotate_target target)
  cmake_parse_arguments(PARSE_ARGV 1 arg DENY_WARNINGS RULES ALLOW)
  if(NOT arg_RULES OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "usage: spirv_annotate_target(<target> RULES <file> [DENY_WARNINGS] [ALLOW <code>...])")
  endif()
  get_target_property(type ${target} TYPE)
  if(NOT type MATCHES "^(EXECUTABLE|SHARED_LIBRARY|MODULE_LIBRARY)$")
    message(FATAL_ERROR "${target} has no link step; call spirv_annotate_target on the target that links it")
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
  get_target_property(binary_dir ${target} BINARY_DIR)
  set(modules "${binary_dir}/${target}.modules")
  _spirv_annotate_require_plain("${cli}")
  _spirv_annotate_require_plain("${arg_RULES}")
  _spirv_annotate_require_plain("${modules}")

  # A launcher serves one language, and which one links is known only when the project is generated.
  foreach(language C CXX)
    get_property(earlier_launcher TARGET ${target} PROPERTY ${language}_LINKER_LAUNCHER)
    set_property(TARGET ${target} PROPERTY ${language}_LINKER_LAUNCHER
      "${cli}" build --one-link --quiet --rules "${arg_RULES}" --check ${check_options} --keep "${modules}"
      -- ${earlier_launcher})
  endforeach()
  set_property(TARGET ${target} APPEND PROPERTY LINK_OPTIONS
    "$<$<NOT:$<LINK_LANGUAGE:C,CXX>>:--spirv_annotate_target-needs-a-link-as-C-or-CXX>")
  cmake_language(EVAL CODE
    "cmake_language(DEFER DIRECTORY \"\${CMAKE_SOURCE_DIR}\" CALL _spirv_annotate_require_launcher ${target})")
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS "${arg_RULES}" "${cli}")
  set_property(TARGET ${target} APPEND PROPERTY ADDITIONAL_CLEAN_FILES "${modules}")
endfunction()

# The path goes through lists, generator expressions and a build file, and not all of them can quote.
function(_spirv_annotate_require_plain path)
  string(REGEX REPLACE "[^[]" "" opening "${path}")
  string(REGEX REPLACE "[^]]" "" closing "${path}")
  string(REPLACE "]" "[" closing "${closing}")
  if(path MATCHES "[;\\\"|\t\r\n]|[$][<(]")
    message(FATAL_ERROR "spirv_annotate_target: the '${CMAKE_MATCH_0}' in ${path} would be taken for syntax; rename it")
  elseif(path MATCHES ":" AND CMAKE_GENERATOR MATCHES "Makefiles")
    message(FATAL_ERROR "spirv_annotate_target: make would take the ':' in ${path} for syntax; rename it")
  elseif(NOT opening STREQUAL closing)
    message(FATAL_ERROR "spirv_annotate_target: a square bracket in ${path} has no partner, which breaks lists; rename it")
  endif()
endfunction()

function(_spirv_annotate_require_launcher target)
  foreach(language C CXX)
    get_property(launcher TARGET ${target} PROPERTY ${language}_LINKER_LAUNCHER)
    if(NOT launcher MATCHES ";--one-link;")
      message(FATAL_ERROR
        "${language}_LINKER_LAUNCHER of ${target} was replaced, so its rules would not run; call spirv_annotate_target after that")
    endif()
  endforeach()
endfunction()
