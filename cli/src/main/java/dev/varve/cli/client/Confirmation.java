package dev.varve.cli.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.varve.cli.output.Output;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import picocli.CommandLine.Option;

/** The option {@code --yes}, and the question that it skips. */
public final class Confirmation {

    @Option(names = "--yes", description = "Do not ask.")
    private boolean yes;

    public void require(Output output) throws IOException {
        if (!yes) {
            output.progress().print("Type yes to go on: ");
            output.progress().flush();
            String answer = new BufferedReader(new InputStreamReader(System.in, UTF_8)).readLine();
            if (answer == null || !answer.strip().equalsIgnoreCase("yes")) {
                throw new CommandException("nothing was changed");
            }
        }
    }
}
