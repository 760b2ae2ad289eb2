package dev.varve.node.http;

import dev.varve.node.tools.Json;
import io.vertx.core.buffer.Buffer;
import java.util.Map;

/** An answer that is not one of the API's records. */
record Reply(int status, String contentType, Buffer body) {
    static Reply json(int status, byte[] json) {
        return new Reply(status, "application/json", Buffer.buffer(json));
    }

    static Reply of(Object answer) {
        return answer instanceof Reply reply ? reply : json(200, Json.line(answer));
    }

    static Reply error(int status, String message) {
        return json(status, Json.line(Map.of("error", message)));
    }
}
