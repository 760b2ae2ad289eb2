package dev.varve.cli.mirror;

import picocli.CommandLine.Command;

/** {@code varve mirror}: moves topics here from another cluster, with their offsets. */
@Command(
        name = "mirror",
        description = "Copies another cluster's topics with their offsets, and then takes them over.",
        subcommands = {
            MirrorStartCommand.class,
            MirrorStatusCommand.class,
            MirrorVerifyCommand.class,
            MirrorPromoteCommand.class,
            MirrorStopCommand.class
        },
        footer = "%nExample: varve mirror start --from kafka-1:9092 --dry-run")
public final class MirrorCommand {}
