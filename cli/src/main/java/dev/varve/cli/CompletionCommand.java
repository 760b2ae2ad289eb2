package dev.varve.cli;

import picocli.AutoComplete;
import picocli.CommandLine.Command;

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
