package dev.varve.cli.records;

import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.varve.cli.client.CommandException;
import dev.varve.node.util.Json;
import java.nio.ByteBuffer;
import java.util.Optional;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.apache.kafka.common.record.TimestampType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class JsonLineParserTest {
    private final JsonLineParser parser = new JsonLineParser("t", 7);

    @ParameterizedTest
    @ValueSource(
            strings = {
                "{\"value\":\"v\"}",
                "\uFEFF {\"value\":{\"base64\":\"dg==\"}} ",
                "{\"topic\":\"other\",\"offset\":3,\"timestamp\":-1,\"value\":\"v\"}",
                "{\"partition\":null,\"timestamp\":null,\"key\":null,\"headers\":null,\"value\":\"v\"}"
            })
    void onlyTheValueIsNeeded(String line) {
        ProducerRecord<byte[], byte[]> record = parse(line).orElseThrow();

        assertThat(record.topic()).isEqualTo("t");
        assertThat(record.value()).asString(UTF_8).isEqualTo("v");
        assertThat(new Object[] {record.key(), record.partition(), record.timestamp()})
                .containsOnlyNulls();
        assertThat(record.headers()).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"", " \t", "\uFEFF"})
    void aBlankLineIsNoRecord(String line) {
        assertThat(parse(line)).isEmpty();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            {"key":"k"}                                         | has no field 'value'
            {"key":"k","Value":"v"}                             | has the unknown field 'Value'
            {"value":"v","value":null}                          | Duplicate field 'value'
            null                                                | is not a JSON object
            [{"value":"v"}]                                     | is not a JSON object
            {"value":"v"}{"value":"w"}                          | has more than one JSON value
            {                                                   | each record must be on one line
            {value:1}                                           | is not valid JSON near column 2
            {"value":{"id":1}}                                  | has a value that is not a string
            {"value":{"base64":null}}                           | has a value that is not a string
            {"value":{"base64":"dg==","more":1}}                | has a value that is not a string
            {"key":7,"value":"v"}                               | has a key that is not a string
            {"value":{"base64":"d!"}}                           | has a value that is not valid base64
            {"value":"\\ud83d"}                                 | half of a surrogate pair
            {"value":"v","timestamp":1.7e9}                     | must be milliseconds since 1970
            {"value":"v","timestamp":-2}                        | must be milliseconds since 1970
            {"value":"v","timestamp":18446744073709551617}      | must be milliseconds since 1970
            {"value":"v","partition":4294967296}                | must be a number from 0
            {"value":"v","headers":{"a":"b"}}                   | has headers that are not a list
            {"value":"v","headers":["a"]}                       | has a header without a key
            {"value":"v","headers":[{"key":"a"}]}               | or without a value
            {"value":"v","headers":[{"name":"a","value":"b"}]}  | the unknown field 'name' in a header
            {"value":"v","headers":[{"key":{"base64":"/w=="},"value":""}]} | a header's key that is not UTF-8
            {"value":"v","headers":[],"headersLeftOut":2}       | lacks headers that 'varve dump' left out
            {"type":"batch","file":"0.log"}                     | run 'varve dump' with --records
            """)
    void aBadLineIsRefusedWithItsNumberAndTheCause(String line, String cause) {
        assertThatThrownBy(() -> parse(line))
                .isInstanceOf(CommandException.class)
                .hasMessageStartingWith("line 7 ")
                .hasMessageContaining(cause);
    }

    @Test
    void aLineOfConsumeGivesItsRecordBack() {
        byte[] binary = {(byte) 0xc0, (byte) 0x80};
        RecordHeaders headers = new RecordHeaders();
        headers.add("b", binary).add("a", null).add("b", new byte[0]);
        ConsumedRecord consumed = consumed(binary, headers);

        ProducerRecord<byte[], byte[]> record =
                parser.parse(Json.line(consumed)).orElseThrow();

        assertThat(new Object[] {record.partition(), record.timestamp(), record.key(), record.value()})
                .containsExactly(2, 1234L, binary, null);
        assertThat(record.headers()).containsExactlyElementsOf(headers);
        assertThat(consumed.mayHaveAlteredHeaderKey()).isFalse();
    }

    @Test
    void consumeNoticesAHeaderKeyThatKafkasClientHasAltered() {
        RecordHeaders headers = new RecordHeaders();
        headers.add(new RecordHeader(ByteBuffer.wrap(new byte[] {(byte) 0xff}), null));

        assertThat(consumed(new byte[0], headers).mayHaveAlteredHeaderKey()).isTrue();
    }

    private static ConsumedRecord consumed(byte[] key, RecordHeaders headers) {
        return ConsumedRecord.of(new ConsumerRecord<>(
                "other", 2, 9, 1234, TimestampType.CREATE_TIME, key.length, -1, key, null, headers, Optional.empty()));
    }

    @Test
    void anotherEncodingIsRefused() {
        assertThatThrownBy(() -> parser.parse("{\"value\":\"v\"}".getBytes(UTF_16)))
                .hasMessageStartingWith("line 7 is not UTF-8");
    }

    private Optional<ProducerRecord<byte[], byte[]>> parse(String line) {
        return parser.parse(line.getBytes(UTF_8));
    }
}
