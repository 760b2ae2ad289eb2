package dev.varve.cli.client;

import static java.util.Objects.requireNonNull;

import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** A group's name, given with {@code --group} as in Kafka's tools, or as a bare argument. */
public final class GroupOption {
    @Option(names = "--group", paramLabel = "GROUP", description = "The group. The flag may be left out.")
    private @Nullable String flagged;

    @Parameters(arity = "0..1", paramLabel = "GROUP", hidden = true)
    private @Nullable String bare;

    @CommandLine.Spec(CommandLine.Spec.Target.MIXEE)
    private CommandLine.Model.@Nullable CommandSpec command;

    public String required() {
        if ((flagged == null) == (bare == null)) {
            throw new CommandLine.ParameterException(
                    requireNonNull(command).commandLine(), "Name one group: --group=GROUP");
        }
        return requireNonNull(flagged != null ? flagged : bare);
    }
}
