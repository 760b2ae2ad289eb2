package dev.varve.node.tools;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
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
}
