package dev.varve.cli.output;

import dev.varve.node.util.Json;
import java.io.PrintStream;
import picocli.CommandLine.Option;

/** The option {@code --json}. With it, standard output holds the result as JSON, and nothing else. */
public final class Output {
    @Option(names = "--json", description = "Print JSON.")
    private boolean json;

    public boolean isJson() {
        return json;
    }

    /** Prints a command's result in the form that was asked for. */
    public void print(Object result, Runnable asText) {
        if (json) {
            Json.print(result);
        } else {
            asText.run();
        }
    }

    public void print(Object result, String asText) {
        print(result, () -> System.out.println(asText));
    }

    /** Where to print progress, questions and whatever else precedes the result. */
    public PrintStream progress() {
        return json ? System.err : System.out;
    }
}
