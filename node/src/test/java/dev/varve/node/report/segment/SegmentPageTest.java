package dev.varve.node.report.segment;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.storage.batch.Batch;
import dev.varve.storage.batch.Records;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.junit.jupiter.api.Test;

class SegmentPageTest {
    @Test
    void aLongTextIsCutBetweenCharactersAndStaysText() {
        assertThat(SegmentPage.fieldOf(UTF_8.encode("a" + "é".repeat(600))))
                .isEqualTo(new SegmentPage.Field(1201, "a" + "é".repeat(511), null, true));
    }

    @Test
    void whatIsNotUtf8OrHasControlCharactersIsHex() {
        assertThat(SegmentPage.fieldOf(ByteBuffer.wrap(new byte[] {'a', (byte) 0xc3}))
                        .hex())
                .isEqualTo("61c3");
        assertThat(SegmentPage.fieldOf(ByteBuffer.wrap(new byte[] {0, 0, 0, 7})).hex())
                .isEqualTo("00000007");
        assertThat(SegmentPage.fieldOf(UTF_8.encode("two\nlines")).text()).isEqualTo("two\nlines");
    }

    @Test
    void onlyTheHeadersThatAreShownAreBuilt() throws Exception {
        Header[] headers = new Header[200_000];
        Arrays.fill(headers, new RecordHeader("", (byte[]) null));
        Records records = new Records(Batch.first(
                MemoryRecords.withRecords(Compression.NONE, new SimpleRecord(0, (byte[]) null, null, headers))
                        .buffer()));
        assertThat(records.next()).isTrue();

        assertThat(records.headers(3)).hasSize(3);
        assertThat(records.headerCount()).isEqualTo(headers.length);
        assertThat(DumpLine.of(records).toText()).endsWith("and 100000 more headers");
    }
}
