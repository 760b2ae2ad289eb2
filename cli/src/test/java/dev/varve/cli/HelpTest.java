package dev.varve.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import picocli.CommandLine;

class HelpTest {
    static Stream<String> commands() {
        return below(Main.commandLine(""))
                .map(command -> command.getCommandSpec().qualifiedName());
    }

    private static Stream<CommandLine> below(CommandLine command) {
        return Stream.concat(
                Stream.of(command), command.getSubcommands().values().stream().flatMap(HelpTest::below));
    }

    @Test
    void everyCommandThatPrintsAResultTakesJson() {
        assertThat(below(Main.commandLine(""))
                        .filter(command -> command.getSubcommands().isEmpty())
                        .map(CommandLine::getCommandSpec)
                        .filter(command -> command.findOption("--json") == null)
                        .map(command -> command.qualifiedName()))
                .as("the commands without --json, which have no result to print")
                .containsExactlyInAnyOrder("varve dev", "varve server", "varve completion");
    }

    @ParameterizedTest
    @MethodSource("commands")
    void everyCommandsHelpEndsWithAnExampleOfItThatParses(String name) {
        CommandLine root = Main.commandLine("");
        CommandLine command = below(root)
                .filter(each -> each.getCommandSpec().qualifiedName().equals(name))
                .findFirst()
                .orElseThrow();
        String example = String.join("", command.getCommandSpec().usageMessage().footer());
        assertThat(example).contains("Example: ", name);
        String typed =
                example.substring(example.indexOf(name) + "varve".length()).replaceFirst("(\\)|%n| [|>] ).*", "");
        root.parseArgs(Pattern.compile("'([^']*)'|\\S+")
                .matcher(typed)
                .results()
                .map(word -> word.group(word.group(1) == null ? 0 : 1))
                .toArray(String[]::new));
    }
}
