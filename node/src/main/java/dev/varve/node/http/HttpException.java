package dev.varve.node.http;

/** A request cannot be served. The message is for the one who sent it. */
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
