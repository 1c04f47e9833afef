find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module
             OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# clang-tidy checks every file that has a compile command, and nanobind's own are not ours.
set(CMAKE_EXPORT_COMPILE_COMMANDS OFF)
nanobind_add_module(_core STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS
                    arrays.cpp callable.cpp module.cpp plans.cpp)
set_target_properties(_core PROPERTIES EXPORT_COMPILE_COMMANDS ON)
target_link_libraries(_core PRIVATE tilec_compiler tilec_config tilec_devices)
add_dependencies(_core tilec-worker)
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)
target_compile_definitions(_core PRIVATE TILEC_VERSION="${PROJECT_VERSION}")

# The package is the installed tree, with Python's files at its top. This lays out the same in the
# build folder, for PYTHONPATH=build/python.
set(package ${PROJECT_BINARY_DIR}/python/tilec)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN/lib)
file(MAKE_DIRECTORY ${package}/share/tilec)
file(GLOB sources CONFIGURE_DEPENDS tilec/*.py tilec/*.pyi tilec/py.typed tilec/ops)
foreach(entry IN LISTS sources ITEMS ${PROJECT_BINARY_DIR}/bin)
  cmake_path(GET entry FILENAME name)
  file(CREATE_LINK ${entry} ${package}/${name} SYMBOLIC)
endforeach()
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/kernels ${package}/share/tilec/kernels SYMBOLIC)

install(TARGETS _core DESTINATION . COMPONENT python EXCLUDE_FROM_ALL)
install(DIRECTORY tilec/ DESTINATION . COMPONENT python EXCLUDE_FROM_ALL
        PATTERN __pycache__ EXCLUDE)
