package dev.varve.node.kafka.net;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.node.limit.Limit;
import dev.varve.node.limit.LimitMonitor;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class ClientMemoryLimiterTest {
    private final Limit limit = new LimitMonitor().named("test");
    private final ClientMemoryLimiter memoryLimiter = new ClientMemoryLimiter(1000, "tests", limit);
    private final List<String> evicted = new ArrayList<>();

    private ClientMemoryLimiter.Account open(String name) {
        return memoryLimiter.open(reason -> evicted.add(name));
    }

    @Test
    void whoHasHeldTheMostForTheLongestGoesAndANewcomerStays() {
        assertThat(open("hog").add(900)).isTrue();
        assertThat(open("modest").add(50)).isTrue();
        assertThat(limit.recentEffect()).isEmpty();
        assertThat(open("newcomer").add(100)).isTrue();
        assertThat(evicted).containsExactly("hog");
        assertThat(limit.recentEffect()).get().asString().contains("for tests are used up");
    }

    @Test
    void whileTheEvictedGiveNothingBackNewcomersAreRefusedAtTwiceTheLimit() {
        ClientMemoryLimiter.Account first = open("first");
        first.add(1000);
        assertThat(open("second").add(1000)).isTrue();
        assertThat(open("third").add(10)).isFalse();
        first.add(-1000);
        assertThat(open("fourth").add(10)).isTrue();
        assertThat(evicted).containsExactly("first", "second", "third");
    }
}
