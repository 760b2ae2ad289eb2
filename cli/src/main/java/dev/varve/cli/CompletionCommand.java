package dev.varve.cli;

import picocli.AutoComplete;
import picocli.CommandLine.Command;

/** {@code varve completion}: prints picocli's shell completion script. */
@Command(
        name = "completion",
        description = "Prints a script that completes commands and flags in bash and zsh.",
        footer = "%nExample: source <(varve completion)")
final class CompletionCommand implements Runnable {
    @Override
    public void run() {
        System.out.print(AutoComplete.bash("varve", Main.commandLine("")));
    }
}
