package dev.varve.node.kafka;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;

import dev.varve.node.config.NameSuggester;
import dev.varve.node.kafka.net.ConnectionAuthenticator;
import dev.varve.node.util.Text;
import dev.varve.proto.operations.Fault;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.kafka.common.internals.Topic;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;

/** Checks a fault on requests against the APIs that this node serves, and gives its API and error Kafka's own names. */
record RequestFaultValidator(ApiRoutes routes) implements UnaryOperator<Fault> {
    private static final int MAX_FILTER_CHARS = 1000;

    /** Throws {@link IllegalArgumentException}, whose message continues "node 1". */
    @Override
    public Fault apply(Fault fault) {
        Fault.Requests.Builder requests = fault.getRequests().toBuilder();
        if (requests.getCount() < 1) {
            throw new IllegalArgumentException("needs a count of at least 1 request, and not " + requests.getCount());
        }
        if (requests.getClientId().length() > MAX_FILTER_CHARS) {
            throw new IllegalArgumentException("takes client ids of up to " + MAX_FILTER_CHARS + " characters");
        }
        if (requests.hasTopic() && !Topic.isValid(requests.getTopic())) {
            throw new IllegalArgumentException("can have no topic named " + Text.quote(requests.getTopic()));
        }
        if (requests.hasApi()) {
            requests.setApi(apiNamed(requests.getApi(), requests.hasTopic()).name);
        }
        requests.setError(
                fault.getKind() == Fault.Kind.FAIL_REQUESTS
                        ? errorNamed(requests.getError()).name()
                        : "");
        return fault.toBuilder().setRequests(requests).build();
    }

    private ApiKeys apiNamed(String typed, boolean withTopic) {
        List<ApiKeys> served = Stream.of(ApiKeys.values())
                .filter(key -> routes.of(key.id) != null)
                .toList();
        ApiKeys api = served.stream()
                .filter(key -> isSameName(key.name, typed))
                .findFirst()
                .orElseThrow(() -> unknown("API", typed, served.stream().map(key -> key.name)));
        if (ConnectionAuthenticator.precedesLogin(api.id)) {
            throw new IllegalArgumentException(
                    "injects no faults into " + api.name + ", which clients need in order to connect");
        }
        if (withTopic && !RequestTopics.apis().contains(api)) {
            throw new IllegalArgumentException("cannot pick %s requests by topic, but only %s"
                    .formatted(
                            api.name,
                            RequestTopics.apis().stream().map(key -> key.name).collect(joining(", "))));
        }
        return api;
    }

    private static Errors errorNamed(String typed) {
        List<Errors> errors =
                Stream.of(Errors.values()).filter(error -> error != Errors.NONE).toList();
        return errors.stream()
                .filter(error -> isSameName(error.name(), typed) || typed.equals(Short.toString(error.code())))
                .findFirst()
                .orElseThrow(() -> unknown("error", typed, errors.stream().map(Errors::name)));
    }

    /** Kafka itself writes both OffsetCommit and OFFSET_COMMIT. */
    private static boolean isSameName(String name, String typed) {
        return name.replace("_", "").equalsIgnoreCase(typed.replaceAll("[_-]", ""));
    }

    private static IllegalArgumentException unknown(String what, String typed, Stream<String> names) {
        Map<String, String> byLowerCase = names.collect(toMap(name -> name.toLowerCase(Locale.ROOT), name -> name));
        return new IllegalArgumentException("knows no %s %s%s"
                .formatted(
                        what,
                        Text.quote(typed),
                        NameSuggester.closest(typed, byLowerCase.keySet())
                                .map(name -> "; the nearest is " + byLowerCase.get(name))
                                .orElse("")));
    }
}
