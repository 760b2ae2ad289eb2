package dev.varve.cli.client;

/** A command cannot do what it was asked. The message is one line for its user. */
public final class CommandException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    public CommandException(String message) {
        super(message);
    }
}
