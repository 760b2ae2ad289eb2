package dev.varve.cli.client;

import static java.util.Objects.requireNonNull;

import dev.varve.node.controller.TopicNames;
import dev.varve.node.util.Text;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** A topic's name, given with {@code --topic} as in Kafka's tools, or as a bare argument. */
public final class TopicOption {
    @Option(names = "--topic", paramLabel = "TOPIC", description = "The topic. The flag may be left out.")
    private @Nullable String flagged;

    @Parameters(arity = "0..1", paramLabel = "TOPIC", hidden = true)
    private @Nullable String bare;

    @CommandLine.Spec(CommandLine.Spec.Target.MIXEE)
    private CommandLine.Model.@Nullable CommandSpec command;

    public Optional<String> given() {
        if (flagged != null && bare != null) {
            throw usageError("Name one topic, and not both " + Text.quote(flagged) + " and " + Text.quote(bare));
        }
        Optional<String> name = Optional.ofNullable(flagged != null ? flagged : bare);
        name.ifPresent(TopicNames::requireLegal);
        return name;
    }

    public String required() {
        return given().orElseThrow(() -> usageError("Missing the topic: --topic=TOPIC"));
    }

    public static CommandException unknown(String topic) {
        return new CommandException("the topic " + Text.quote(topic) + " does not exist");
    }

    public CommandLine.ParameterException usageError(String message) {
        return new CommandLine.ParameterException(requireNonNull(command).commandLine(), message);
    }
}
