# Has cargo compile the crate as a static library.

# Adds the target lugha_cargo, and sets `result` to the path of the archive that it makes, and
# lugha_cargo_output to the folder where cargo puts what it builds.
function(lugha_cargo_build result)
    find_program(LUGHA_CARGO cargo HINTS "$ENV{CARGO_HOME}/bin" "$ENV{HOME}/.cargo/bin" NO_CMAKE_FIND_ROOT_PATH REQUIRED)
    list(JOIN LUGHA_FEATURES "," features)
    set(arguments --lib --crate-type staticlib --locked --no-default-features "--features=${features}"
        --profile "${LUGHA_CARGO_PROFILE}" --target-dir "${LUGHA_CARGO_TARGET_DIR}")
    set(folder "${LUGHA_CARGO_TARGET_DIR}")
    if(LUGHA_CARGO_TARGET)
        list(APPEND arguments --target "${LUGHA_CARGO_TARGET}")
        string(APPEND folder "/${LUGHA_CARGO_TARGET}")
    elseif(CMAKE_CROSSCOMPILING)
        message(FATAL_ERROR "A cross build needs LUGHA_CARGO_TARGET, such as aarch64-linux-android")
    endif()
    string(REGEX REPLACE "^dev$" debug profile_folder "${LUGHA_CARGO_PROFILE}")

    # The archive is copied out, since builds with other features may share cargo's folder.
    set(name "${CMAKE_STATIC_LIBRARY_PREFIX}lugha${CMAKE_STATIC_LIBRARY_SUFFIX}")
    set(archive "${PROJECT_BINARY_DIR}/static/${name}")
    file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/static")
    add_custom_target(lugha_cargo ALL
        COMMAND "${LUGHA_CARGO}" rustc ${arguments}
        COMMAND "${CMAKE_COMMAND}" -E copy_if_different "${folder}/${profile_folder}/${name}" "${archive}"
        BYPRODUCTS "${archive}"
        WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
        USES_TERMINAL VERBATIM)
    set(${result} "${archive}" PARENT_SCOPE)
    set(lugha_cargo_output "${folder}/${profile_folder}" PARENT_SCOPE)
endfunction()

# Sets `result` to the system libraries that the archive needs.
function(lugha_system_libraries result)
    if(WIN32)
        set(libraries advapi32 bcrypt crypt32 dbghelp kernel32 ntdll userenv ws2_32)
    elseif(APPLE)
        set(libraries iconv "-framework CoreFoundation" "-framework Security")
    elseif(ANDROID)
        set(libraries dl log m)
    else()
        set(libraries ${CMAKE_DL_LIBS} m pthread)
    endif()
    set(${result} "${libraries}" PARENT_SCOPE)
endfunction()
