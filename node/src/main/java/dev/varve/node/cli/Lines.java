package dev.varve.node.cli;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Splits input into lines of bytes. The line ends and a byte order mark are the file's, and not the records'. */
final class Lines {
    private static final byte[] UTF8_MARK = {(byte) 0xEF, (byte) 0xBB, (byte) 0xBF};

    private final InputStream input;
    private final int maxLineBytes;
    private final byte[] buffer = new byte[64 << 10];
    private int position;
    private int limit;
    private boolean afterCarriageReturn;
    private long number;

    Lines(InputStream input, int maxLineBytes) {
        this.input = input;
        this.maxLineBytes = maxLineBytes;
    }

    /** The number of the line that was read last, from 1. */
    long number() {
        return number;
    }

    /** Null at the end. As for Kafka's console producer, a line ends with LF, CRLF or CR. */
    byte @Nullable [] next() throws IOException {
        ByteArrayOutputStream line = new ByteArrayOutputStream();
        if (number++ == 0 && fill() && beginsAsUtf16()) {
            throw new CommandException("the input is UTF-16; convert it first, as with 'iconv -f UTF-16 -t UTF-8'");
        }
        while (fill()) {
            if (afterCarriageReturn && buffer[position] == '\n') {
                position++;
            }
            afterCarriageReturn = false;
            int start = position;
            while (position < limit && buffer[position] != '\n' && buffer[position] != '\r') {
                position++;
            }
            line.write(buffer, start, position - start);
            if (line.size() > maxLineBytes) {
                throw new CommandException("line %d is longer than %d bytes".formatted(number, maxLineBytes));
            }
            if (position < limit) {
                afterCarriageReturn = buffer[position++] == '\r';
                return withoutMark(line.toByteArray());
            }
        }
        byte[] last = withoutMark(line.toByteArray());
        return last.length == 0 ? null : last;
    }

    private boolean fill() throws IOException {
        if (position == limit) {
            position = 0;
            limit = Math.max(0, input.read(buffer));
        }
        return position < limit;
    }
    /** Files that were joined have a mark on later lines too. */
    private static byte[] withoutMark(byte[] line) {
        boolean marked = line.length >= UTF8_MARK.length
                && Arrays.equals(line, 0, UTF8_MARK.length, UTF8_MARK, 0, UTF8_MARK.length);
        return marked ? Arrays.copyOfRange(line, UTF8_MARK.length, line.length) : line;
    }

    /** By its mark, or by two ASCII characters that each have a zero on the same side. */
    private boolean beginsAsUtf16() {
        ByteBuffer start = ByteBuffer.wrap(buffer);
        int two = start.getInt(0);
        return (limit >= 2 && (start.getChar(0) == 0xFEFF || start.getChar(0) == 0xFFFE))
                || (limit >= 4 && (isTwoAsciiChars(two) || isTwoAsciiChars(Integer.reverseBytes(two))));
    }

    private static boolean isTwoAsciiChars(int two) {
        return IntStream.of(two >>> 16, two & 0xffff).allMatch(unit -> unit >= '\t' && unit <= '~');
    }
}
