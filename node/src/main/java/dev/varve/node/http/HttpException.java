package dev.varve.node.http;

/** An error response: its status code, and a message for the caller. */
final class HttpException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    final int status;

    HttpException(int status, String message) {
        super(message);
        this.status = status;
    }

    static HttpException badRequest(String message) {
        return new HttpException(400, message);
    }

    static HttpException notFound(String message) {
        return new HttpException(404, message);
    }

    static HttpException unavailable(String message) {
        return new HttpException(503, message);
    }
}
