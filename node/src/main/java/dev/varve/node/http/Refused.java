package dev.varve.node.http;

/** A request cannot be served. The message is for the one who sent it. */
final class Refused extends RuntimeException {
    private static final long serialVersionUID = 1L;

    final int status;

    Refused(int status, String message) {
        super(message);
        this.status = status;
    }

    static Refused badRequest(String message) {
        return new Refused(400, message);
    }

    static Refused notFound(String message) {
        return new Refused(404, message);
    }

    static Refused unavailable(String message) {
        return new Refused(503, message);
    }
}
