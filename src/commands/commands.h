/* The commands, one to a file.  What they share is in src/cli. */
#ifndef COMMANDS_COMMANDS_H
#define COMMANDS_COMMANDS_H

#include "cli/arguments.h"

extern const struct command route_command, shape_command, paths_command,
    check_command, doctor_command, status_command, faults_command,
    generate_command, simulate_command, compare_command, drain_command,
    undrain_command, jobs_command, watch_command;

#endif
