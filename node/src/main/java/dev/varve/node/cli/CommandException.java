package dev.varve.node.cli;

/** A command cannot do what it was asked. The message is one line for its user. */
final class CommandException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    CommandException(String message) {
        super(message);
    }
}
