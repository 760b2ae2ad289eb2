package dev.varve.node.cli;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.Arrays;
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
        number++;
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

    private byte[] withoutMark(byte[] line) {
        if (number > 1 || line.length < 2) {
            return line;
        }
        int mark = ByteBuffer.wrap(line).getChar();
        if (mark == 0xFEFF || mark == 0xFFFE) {
            throw new CommandException("the input is UTF-16; convert it first, as with 'iconv -f UTF-16 -t UTF-8'");
        }
        boolean marked = line.length >= UTF8_MARK.length
                && Arrays.equals(line, 0, UTF8_MARK.length, UTF8_MARK, 0, UTF8_MARK.length);
        return marked ? Arrays.copyOfRange(line, UTF8_MARK.length, line.length) : line;
    }
}
