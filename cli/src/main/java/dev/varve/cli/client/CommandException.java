package dev.varve.cli.client;

/** A command has failed. The message is printed as one line, with no stack trace. */
public final class CommandException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    public CommandException(String message) {
        super(message);
    }
}
