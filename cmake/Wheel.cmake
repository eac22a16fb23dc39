# What a Python wheel holds besides the package: the shared library, and the lugha command.

list(JOIN LUGHA_FEATURES "," features)
add_custom_target(lugha_command ALL
    COMMAND "${LUGHA_CARGO}" build --bin lugha --locked --no-default-features "--features=cli,${features}"
        --profile "${LUGHA_CARGO_PROFILE}" --target-dir "${LUGHA_CARGO_TARGET_DIR}"
        "$<$<BOOL:${LUGHA_CARGO_TARGET}>:--target=${LUGHA_CARGO_TARGET}>"
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
    COMMAND_EXPAND_LISTS USES_TERMINAL VERBATIM)
add_dependencies(lugha_command lugha_cargo)

# One name serves every system, and a wheel cannot hold the links of a versioned one.
install(PROGRAMS "$<TARGET_FILE:lugha>" DESTINATION lugha RENAME lugha.library)
install(PROGRAMS "${lugha_cargo_output}/lugha${CMAKE_EXECUTABLE_SUFFIX}" DESTINATION "${SKBUILD_SCRIPTS_DIR}")
