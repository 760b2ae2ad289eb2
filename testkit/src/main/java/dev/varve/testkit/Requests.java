package dev.varve.testkit;

import java.util.Optional;

/**
 * The next requests that a node gets, of those that pass every filter. For example,
 * {@code Requests.next(2).ofApi("Produce").forTopic("orders")}. Without an API, Metadata requests are spared.
 */
public record Requests(int count, Optional<String> api, Optional<String> topic, Optional<String> clientId) {

    public static Requests next(int count) {
        return new Requests(count, Optional.empty(), Optional.empty(), Optional.empty());
    }

    /** By Kafka's name, such as {@code "Produce"}, {@code "Fetch"} or {@code "OffsetCommit"}. */
    public Requests ofApi(String name) {
        return new Requests(count, Optional.of(name), topic, clientId);
    }

    public Requests forTopic(String name) {
        return new Requests(count, api, Optional.of(name), clientId);
    }

    /** By its {@code client.id}. */
    public Requests fromClient(String id) {
        return new Requests(count, api, topic, Optional.of(id));
    }
}
