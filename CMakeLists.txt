# Builds and installs the C library. Cargo compiles a static library, and the shared one is linked
# from that here, because rustc's own version script leaves no room for a second.

cmake_minimum_required(VERSION 3.20)

file(STRINGS Cargo.toml version_line REGEX "^version = " LIMIT_COUNT 1)
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(lugha VERSION ${version} LANGUAGES C)

set(LUGHA_FEATURES "audio;cuda;hub;neural;subwords;xz-zstd" CACHE STRING "Cargo features; none are needed for n-grams and CTC decoding")
set(LUGHA_CARGO_PROFILE release CACHE STRING "Cargo profile")
set(LUGHA_CARGO_TARGET "" CACHE STRING "Rust target triple, for a cross build")
set(LUGHA_CARGO_TARGET_DIR "${PROJECT_BINARY_DIR}/cargo" CACHE PATH "Where cargo builds")

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
include(cmake/Cargo.cmake)
include(cmake/Exports.cmake)

set(header "${PROJECT_SOURCE_DIR}/include/lugha.h")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${header}")
file(STRINGS "${header}" abi_line REGEX "^#define LUGHA_ABI_VERSION ")
string(REGEX MATCH "[0-9]+$" abi_version "${abi_line}")

lugha_cargo_build(archive)
lugha_system_libraries(system_libraries)

add_library(lugha_static INTERFACE)
add_library(lugha::static ALIAS lugha_static)
add_dependencies(lugha_static lugha_cargo)
set(archive_name "${CMAKE_STATIC_LIBRARY_PREFIX}lugha${CMAKE_STATIC_LIBRARY_SUFFIX}")
if(MSVC)
    # lugha.lib is the import library of the DLL.
    set(archive_name lugha_static.lib)
endif()
if(IS_ABSOLUTE "${CMAKE_INSTALL_LIBDIR}")
    set(installed_archive "${CMAKE_INSTALL_LIBDIR}/${archive_name}")
else()
    set(installed_archive "$<INSTALL_PREFIX>/${CMAKE_INSTALL_LIBDIR}/${archive_name}")
endif()
target_link_libraries(lugha_static INTERFACE
    "$<BUILD_INTERFACE:${archive}>" "$<INSTALL_INTERFACE:${installed_archive}>" ${system_libraries})
set_target_properties(lugha_static PROPERTIES EXPORT_NAME static)

file(CONFIGURE OUTPUT header.c CONTENT "#include <lugha.h>\n")
add_library(lugha SHARED "${PROJECT_BINARY_DIR}/header.c")
add_library(lugha::lugha ALIAS lugha)
add_dependencies(lugha lugha_cargo)
target_link_libraries(lugha PRIVATE "${archive}" ${system_libraries})
set_target_properties(lugha PROPERTIES SOVERSION ${abi_version} VERSION ${abi_version}.${PROJECT_VERSION})
lugha_export_header(lugha "${header}")

set(include_folders "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>" "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
target_include_directories(lugha PUBLIC ${include_folders})
target_include_directories(lugha_static INTERFACE ${include_folders})

add_library(lugha_cpp INTERFACE)
add_library(lugha::cpp ALIAS lugha_cpp)
target_link_libraries(lugha_cpp INTERFACE lugha)
target_compile_features(lugha_cpp INTERFACE cxx_std_17)
set_target_properties(lugha_cpp PROPERTIES EXPORT_NAME cpp)

if(SKBUILD)
    include(cmake/Wheel.cmake)
    return()
endif()

set(config_folder "${CMAKE_INSTALL_LIBDIR}/cmake/lugha")
install(TARGETS lugha lugha_cpp lugha_static EXPORT lugha)
install(FILES "${archive}" DESTINATION "${CMAKE_INSTALL_LIBDIR}" RENAME "${archive_name}")
install(DIRECTORY include/ DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(FILES LICENSE-APACHE LICENSE-MIT DESTINATION "${CMAKE_INSTALL_DOCDIR}")
install(EXPORT lugha NAMESPACE lugha:: FILE lughaConfig.cmake DESTINATION "${config_folder}")
write_basic_package_version_file(lughaConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES "${PROJECT_BINARY_DIR}/lughaConfigVersion.cmake" DESTINATION "${config_folder}")

# The pkg-config file finds the rest from its own place, so that `cmake --install --prefix` works.
file(RELATIVE_PATH pc_includedir "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
list(TRANSFORM system_libraries PREPEND -l REGEX "^[^-]" OUTPUT_VARIABLE pc_libraries)
list(JOIN pc_libraries " " pc_libraries)
configure_file(cmake/lugha.pc.in lugha.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/lugha.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
