package dev.varve.storage.testing;

import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.SplittableRandom;
import java.util.random.RandomGenerator;

/** Gives a fuzz target seeded mutations of valid inputs. {@code it-tests/fuzz} gives the same targets to Jazzer. */
public final class Fuzzing {
    private static final byte[] EDGES = {0, 1, 2, 0x7f, (byte) 0x80, (byte) 0xfe, (byte) 0xff};

    public interface Target {
        void accept(byte[] input) throws Exception;
    }

    private Fuzzing() {}

    /** With {@code -Dvarve.corpus=DIR}, it also leaves the valid inputs in a folder of this name there. */
    public static void run(String name, List<byte[]> valid, int rounds, Target target) throws Exception {
        String corpus = System.getProperty("varve.corpus");
        for (int at = 0; corpus != null && at < valid.size(); at++) {
            Files.write(Files.createDirectories(Path.of(corpus, name)).resolve("valid-" + at), valid.get(at));
        }
        RandomGenerator random = new SplittableRandom(TestSeed.get());
        for (int round = 0; round < rounds; round++) {
            byte[] input =
                    round < valid.size() ? valid.get(round) : mutated(valid.get(random.nextInt(valid.size())), random);
            try {
                target.accept(input.clone());
            } catch (Exception | AssertionError e) {
                throw new AssertionError(
                        "failed on the input %s; replay it with -Dvarve.seed=%d"
                                .formatted(HexFormat.of().formatHex(input), TestSeed.get()),
                        e);
            }
        }
    }

    private static byte[] mutated(byte[] original, RandomGenerator random) {
        byte[] bytes = original.clone();
        for (int edits = random.nextInt(1, 4); edits > 0 && bytes.length > 1; edits--) {
            int at = random.nextInt(bytes.length);
            switch (random.nextInt(6)) {
                case 0 -> bytes[at] = (byte) (bytes[at] ^ 1 << random.nextInt(8));
                case 1 -> bytes[at] = EDGES[random.nextInt(EDGES.length)];
                case 2 -> Arrays.fill(bytes, at, Math.min(bytes.length, at + 4), EDGES[random.nextInt(EDGES.length)]);
                case 3 -> bytes = Arrays.copyOf(bytes, random.nextInt(1, bytes.length + 8));
                case 4 -> System.arraycopy(bytes, 0, bytes, at, random.nextInt(bytes.length - at));
                default -> bytes[at] = (byte) random.nextInt();
            }
        }
        return bytes;
    }

    public static byte[] bytesOf(ByteBuffer buffer) {
        byte[] bytes = new byte[buffer.remaining()];
        buffer.get(buffer.position(), bytes);
        return bytes;
    }
}
