# The C tests, built against an installed Lugha by ./run.

cmake_minimum_required(VERSION 3.20)
project(lugha_tests LANGUAGES C CXX)

find_package(lugha 0.1 REQUIRED)
find_package(Threads REQUIRED)

set(CMAKE_C_STANDARD 99)
set(CMAKE_C_EXTENSIONS OFF)
add_compile_options(-g -Wall -Wextra -Wpedantic -Werror)

file(GLOB cases *.c)
list(FILTER cases EXCLUDE REGEX "/estimate\\.c$")
add_library(cases OBJECT ${cases})
target_compile_definitions(cases PRIVATE _POSIX_C_SOURCE=200809L)
# Not as a system header, whose warnings would be hidden.
target_include_directories(cases PRIVATE $<TARGET_PROPERTY:lugha::lugha,INTERFACE_INCLUDE_DIRECTORIES>)

foreach(library lugha static)
    add_executable(tests-${library} $<TARGET_OBJECTS:cases>)
    target_link_libraries(tests-${library} PRIVATE lugha::${library} Threads::Threads m)
endforeach()

add_executable(cplusplus cplusplus.cpp)
set_target_properties(cplusplus PROPERTIES NO_SYSTEM_FROM_IMPORTED ON)
target_link_libraries(cplusplus PRIVATE lugha::cpp)

add_executable(estimate estimate.c)
target_link_libraries(estimate PRIVATE lugha::lugha)
