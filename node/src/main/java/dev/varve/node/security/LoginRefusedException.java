package dev.varve.node.security;

/** Says why a login has failed, in words that quote nothing of it and that its client may see. */
public final class LoginRefusedException extends RuntimeException {

    private static final long serialVersionUID = 1;

    /** Whether the node cannot judge the login now, so that the client should try again. */
    public final boolean retriable;

    LoginRefusedException(String reason, boolean retriable) {
        super(reason, null, false, false);
        this.retriable = retriable;
    }

    LoginRefusedException(String reason) {
        this(reason, false);
    }
}
