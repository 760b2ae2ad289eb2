package dev.varve.cli.records;

import dev.varve.cli.client.CommandException;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import org.jspecify.annotations.Nullable;

/** Splits input into lines of bytes. It drops the line ends, and changes no other byte. */
final class LineReader {

    private final InputStream input;
    private final int maxLineBytes;
    private final byte[] buffer = new byte[64 << 10];
    private int position;
    private int limit;
    private boolean afterCarriageReturn;
    private long number;

    LineReader(InputStream input, int maxLineBytes) {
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
                return line.toByteArray();
            }
        }
        return line.size() == 0 ? null : line.toByteArray();
    }

    private boolean fill() throws IOException {
        if (position == limit) {
            position = 0;
            limit = Math.max(0, input.read(buffer));
        }
        return position < limit;
    }
}
