package dev.varve.it.harness;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.varve.node.testing.Waiting;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.HashMap;
import java.util.Map;
import org.assertj.core.api.ThrowingConsumer;

/** A node's HTTP port, as a script uses it. */
public record Http(HttpClient client, URI root, Map<String, String> headers) {
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final HttpClient PLAIN =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    public record Answer(int status, String text) {
        public JsonNode json() throws IOException {
            assertThat(status).as(text).isEqualTo(200);
            return JSON.readTree(text);
        }

        public void assertRefused(int expected, String reason) throws IOException {
            assertThat(status).as(text).isEqualTo(expected);
            assertThat(JSON.readTree(text).get("error").asText()).contains(reason);
        }
    }

    public static Http at(int port) {
        return new Http(PLAIN, URI.create("http://127.0.0.1:" + port), Map.of());
    }

    public Http with(String header, String value) {
        Map<String, String> more = new HashMap<>(headers);
        more.put(header, value);
        return new Http(client, root, more);
    }

    public Answer get(String path) throws IOException, InterruptedException {
        return send("GET", path, "");
    }

    /** In the body, single quotes stand for double ones. */
    public Answer send(String method, String path, String body) throws IOException, InterruptedException {
        HttpRequest.Builder request = HttpRequest.newBuilder(root.resolve(path))
                .timeout(Waiting.TIMEOUT)
                .header("Content-Type", "application/json")
                .method(method, HttpRequest.BodyPublishers.ofString(body.replace('\'', '"')));
        headers.forEach(request::setHeader);
        HttpResponse<String> response = client.send(request.build(), HttpResponse.BodyHandlers.ofString());
        return new Answer(response.statusCode(), response.body());
    }

    /** Waits until the answer passes. */
    public void eventually(String path, ThrowingConsumer<JsonNode> check) {
        Waiting.eventually()
                .ignoreExceptions()
                .untilAsserted(() -> check.accept(get(path).json()));
    }
}
