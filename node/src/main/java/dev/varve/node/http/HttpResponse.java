package dev.varve.node.http;

import dev.varve.node.util.Json;
import io.vertx.core.buffer.Buffer;
import java.util.Map;

/** A status code and a body. Most handlers return a record instead, which is sent as JSON with status 200. */
record HttpResponse(int status, String contentType, Buffer body) {
    static HttpResponse json(int status, byte[] json) {
        return new HttpResponse(status, "application/json", Buffer.buffer(json));
    }

    static HttpResponse of(Object answer) {
        return answer instanceof HttpResponse reply ? reply : json(200, Json.line(answer));
    }

    static HttpResponse error(int status, String message) {
        return json(status, Json.line(Map.of("error", message)));
    }
}
