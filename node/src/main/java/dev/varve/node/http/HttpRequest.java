package dev.varve.node.http;

import static java.util.Objects.requireNonNull;

import dev.varve.node.security.Access;
import dev.varve.node.util.Json;
import dev.varve.node.util.Text;
import io.vertx.core.buffer.Buffer;
import io.vertx.ext.web.RoutingContext;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** A request to the API, copied so that any thread can read it. */
record HttpRequest(
        Map<String, String> parameters,
        Buffer body,
        @Nullable Access caller) {
    static HttpRequest of(RoutingContext context) {
        Map<String, String> parameters = new HashMap<>();
        context.queryParams().forEach(entry -> parameters.put(entry.getKey(), entry.getValue()));
        parameters.putAll(context.pathParams());
        return new HttpRequest(
                parameters, Objects.requireNonNullElse(context.body().buffer(), Buffer.buffer()), null);
    }

    HttpRequest from(Access admitted) {
        return new HttpRequest(parameters, body, admitted);
    }

    /** The authenticated caller. Routes that need no login have none. */
    Access access() {
        return requireNonNull(caller);
    }

    Optional<String> optional(String name) {
        return Optional.ofNullable(parameters.get(name));
    }

    String text(String name) {
        return optional(name).orElseThrow(() -> HttpException.badRequest("the parameter " + name + " is missing"));
    }

    OptionalLong optionalNumber(String name) {
        return parameters.containsKey(name) ? OptionalLong.of(number(name)) : OptionalLong.empty();
    }

    long number(String name) {
        String typed = text(name).strip();
        if (!typed.matches("[0-9]{1,18}")) {
            throw HttpException.badRequest(
                    "%s is %s, but must be a whole number from 0".formatted(name, Text.quote(typed)));
        }
        return Long.parseLong(typed);
    }

    /** Parses a node id or a partition index. A number too large for an int becomes one that nothing has. */
    int index(String name) {
        return (int) Math.min(number(name), Integer.MAX_VALUE);
    }

    <T> T body(Class<T> type) {
        try {
            return Json.parse(body.getBytes(), type);
        } catch (IllegalArgumentException e) {
            throw HttpException.badRequest(String.valueOf(e.getMessage()));
        }
    }
}
