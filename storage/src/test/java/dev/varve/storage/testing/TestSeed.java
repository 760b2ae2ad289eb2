package dev.varve.storage.testing;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.IOException;
import java.util.OptionalLong;
import java.util.SplittableRandom;

/**
 * The seed of the simulations, fuzz tests and jqwik properties. It is {@code -Dvarve.seed} if that is set. Otherwise it
 * comes from the commit's hash, so that each commit tries new cases and a rerun tries the same ones. Outside a git
 * checkout it is random.
 */
public final class TestSeed {
    private static final int HEX_DIGITS = 8;
    private static final long SEED = choose();

    private TestSeed() {}

    public static long get() {
        return SEED;
    }

    private static long choose() {
        String given = System.getProperty("varve.seed");
        long seed = given != null
                ? Long.parseLong(given)
                : fromCommit().orElseGet(() -> new SplittableRandom().nextLong(1L << (4 * HEX_DIGITS)));
        System.out.println("Random tests use -Dvarve.seed=" + seed);
        return seed;
    }

    private static OptionalLong fromCommit() {
        try {
            Process git = new ProcessBuilder("git", "rev-parse", "--verify", "--quiet", "HEAD")
                    .redirectError(ProcessBuilder.Redirect.DISCARD)
                    .start();
            String hash = new String(git.getInputStream().readAllBytes(), US_ASCII);
            return hash.isEmpty() ? OptionalLong.empty() : OptionalLong.of(Long.parseLong(hash, 0, HEX_DIGITS, 16));
        } catch (IOException noGit) {
            return OptionalLong.empty();
        }
    }
}
