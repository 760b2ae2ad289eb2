package dev.varve.node.util;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonMappingException;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.SerializationFeature;
import com.fasterxml.jackson.databind.exc.UnrecognizedPropertyException;
import java.io.IOException;

/** Reads and writes the JSON of the command line and the HTTP API. */
public final class Json {
    private static final ObjectMapper MAPPER = new ObjectMapper()
            .enable(SerializationFeature.ORDER_MAP_ENTRIES_BY_KEYS)
            .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
            .disable(DeserializationFeature.ACCEPT_FLOAT_AS_INT);

    private Json() {}

    public static void print(Object value) {
        System.out.writeBytes(line(value));
        System.out.flush();
    }

    /** In UTF-8, with its line end. */
    public static byte[] line(Object value) {
        try {
            return (MAPPER.writeValueAsString(value) + "\n").getBytes(UTF_8);
        } catch (JsonProcessingException e) {
            throw new IllegalStateException("the tools' records are all plain values", e);
        }
    }

    /** Throws {@link IllegalArgumentException}, whose message is for the sender. */
    public static <T> T parse(byte[] json, Class<T> type) {
        try {
            T value = MAPPER.readValue(json, type);
            if (value == null) {
                throw new IllegalArgumentException("the body must be a JSON object");
            }
            return value;
        } catch (UnrecognizedPropertyException e) {
            throw new IllegalArgumentException(
                    "the body has the field %s, and may have only %s"
                            .formatted(Text.quote(e.getPropertyName()), e.getKnownPropertyIds()),
                    e);
        } catch (IOException e) {
            String field =
                    e instanceof JsonMappingException wrong && !wrong.getPath().isEmpty()
                            ? wrong.getPath().get(0).getFieldName()
                            : null;
            throw new IllegalArgumentException(
                    field == null
                            ? "the body must be a JSON object"
                            : "the field " + Text.quote(field) + " has a value of the wrong kind",
                    e);
        }
    }
}
