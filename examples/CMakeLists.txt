# Builds the examples against an installed Lugha: cmake -S examples -B build/examples -DCMAKE_PREFIX_PATH=PREFIX

cmake_minimum_required(VERSION 3.20)
project(lugha_examples LANGUAGES C)

find_package(lugha REQUIRED)

foreach(example decode step transcribe translate)
    add_executable(${example} ${example}.c)
    target_link_libraries(${example} PRIVATE lugha::lugha)
endforeach()
