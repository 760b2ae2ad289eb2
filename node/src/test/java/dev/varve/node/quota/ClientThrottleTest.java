package dev.varve.node.quota;

import static dev.varve.node.metadata.QuotaType.FETCH;
import static dev.varve.node.metadata.QuotaType.PRODUCE;
import static dev.varve.node.metadata.QuotaType.REQUEST;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.varve.node.limit.LimitMonitor;
import dev.varve.node.metadata.QuotaImage;
import dev.varve.node.metadata.QuotaType;
import dev.varve.proto.metadata.ClientQuota;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** In an entity, "-" is a part that is absent, and "*" the default. */
class ClientThrottleTest {

    private final LimitMonitor limits = new LimitMonitor();
    private QuotaImage image = QuotaImage.EMPTY;
    private long nowNanos = -5_000_000_000L;
    private final ClientAccounts accounts = new ClientAccounts(() -> image, limits, () -> nowNanos);

    private void set(String user, String clientId, QuotaType type, double value) {
        ClientQuota.Builder quota = ClientQuota.newBuilder();
        if (!user.equals("-")) {
            quota.setUser(nameOf(user));
        }
        if (!clientId.equals("-")) {
            quota.setClientId(nameOf(clientId));
        }
        image = image.with((value > 0 ? quota.putValues(type.key(), value) : quota).build());
    }

    private static ClientQuota.Name.Builder nameOf(String name) {
        return name.equals("*")
                ? ClientQuota.Name.newBuilder()
                : ClientQuota.Name.newBuilder().setName(name);
    }

    private ClientThrottle connect(String user, String clientId) {
        return request(new ClientThrottle(accounts), user, clientId);
    }

    private static ClientThrottle request(ClientThrottle connection, String user, String clientId) {
        connection.beginStep();
        connection.identify(user, clientId);
        connection.endStep();
        return connection;
    }

    private static int pauseAfter(ClientThrottle connection, long bytes) {
        connection.charge(PRODUCE, bytes);
        return connection.pauseMs();
    }

    private void advance(long ms) {
        nowNanos += ms * 1_000_000;
    }

    @Test
    void theMostSpecificEntityCountsInKafkasOrderAndAChangeAppliesToTheNextRequest() {
        List<String> order = List.of("ann app", "ann *", "ann -", "* app", "* *", "* -", "- app", "- *");
        for (int at = 0; at < order.size(); at++) {
            String[] entity = order.get(at).split(" ", -1);
            set(entity[0], entity[1], FETCH, 400 * (at + 1));
        }
        ClientThrottle connection = connect("ann", "app");
        for (int at = 0; at < order.size(); at++) {
            assertThat(request(connection, "ann", "app").fetchBytes()).isEqualTo(100 * (at + 1));
            String[] entity = order.get(at).split(" ", -1);
            set(entity[0], entity[1], FETCH, 0);
        }
        assertThat(request(connection, "ann", "app").fetchBytes()).isEqualTo(Integer.MAX_VALUE);
    }

    @ParameterizedTest
    @CsvSource({
        "*, -, true, false",
        "-, *, false, true",
        "-, app, false, true",
        "*, *, false, false",
        "ann, -, true, false"
    })
    void clientsShareAQuotaIfTheyAgreeInThePartsOfItsEntity(
            String user, String clientId, boolean byUser, boolean byId) {
        set(user, clientId, PRODUCE, 1000);
        assertThat(pauseAfter(connect("ann", "app"), 3000)).isCloseTo(2000, within(1));

        assertThat(pauseAfter(connect("ann", "other"), 1) > 0).isEqualTo(byUser);
        assertThat(pauseAfter(connect("bob", "app"), 1) > 0).isEqualTo(byId);
    }

    @ParameterizedTest
    @CsvSource({"1, 100, false", "1, 50000, false", "200, 1000, false", "5, 1000, true"})
    void aFloodGetsItsQuotaWhateverItsConnectionsAndBatches(int connections, int batchBytes, boolean reconnects) {
        set("ann", "-", PRODUCE, 1000);
        List<ClientThrottle> open = new ArrayList<>(
                Stream.generate(() -> connect("ann", "app")).limit(connections).toList());
        long written = 0;
        for (int step = 0; step < 20_000; step++) {
            for (int at = 0; at < connections; at++) {
                ClientThrottle connection = reconnects ? connect("ann", "id-" + at) : open.get(at);
                if (connection.pauseMs() == 0) {
                    long bytes = request(connection, "ann", "app").owesMoreThanAPause(PRODUCE) ? 0 : batchBytes;
                    written += bytes;
                    assertThat(pauseAfter(connection, bytes)).isLessThanOrEqualTo(ClientThrottle.MAX_DELAY_MS + 1);
                }
            }
            advance(100);
            accounts.tick();
        }
        // Ahead by the second that was saved up, the longest pause and one batch.
        assertThat(written).isBetween(1_980_000L, 2_011_000L + batchBytes);
    }

    @Test
    void aClientThatWaitsByItselfIsNotPausedAgain() {
        set("ann", "-", PRODUCE, 1000);
        ClientThrottle connection = connect("ann", "app");
        advance(pauseAfter(connection, 1500));

        assertThat(connection.pauseMs()).isZero();
        assertThat(accounts.throttledNanos(PRODUCE)).isEqualTo(500_000_000);
    }

    @Test
    void onlyTheTimeOfARequestsStepsCountsAndNestedOnesOnce() {
        set("ann", "-", REQUEST, 1);
        ClientThrottle connection = connect("ann", "app");
        connection.beginStep();
        connection.beginStep();
        advance(15);
        connection.endStep();
        connection.endStep();
        advance(500); // A fetch waits for records.
        connection.beginStep();
        advance(15);
        connection.chargeTime();

        assertThat(connection.pauseMs()).isCloseTo(2000, within(1));
    }

    @Test
    void aFetchThatOutwaitsItsAccountIsChargedToTheNextOne() {
        set("ann", "-", FETCH, 1000);
        ClientThrottle waiting = connect("ann", "app");
        advance(61_000);
        accounts.tick();

        waiting.charge(FETCH, 50_000);

        assertThat(connect("ann", "app").fetchBytes()).isZero();
    }

    @Test
    void aUserThatMakesUpClientIdsCannotShedItsQuotaOrFillTheTable() {
        set("*", "*", PRODUCE, 1000);
        for (int id = 0; id < ClientAccounts.MAX_ACCOUNTS; id++) {
            connect("mallory", "id-" + id).charge(PRODUCE, 1000);
        }

        assertThat(connect("mallory", "one more").owesMoreThanAPause(PRODUCE)).isTrue();
        assertThat(limits.named("client_ids").recentEffect())
                .get()
                .asString()
                .contains("'mallory' has 5000 client ids");
        assertThat(Stream.of("a", "b").map(id -> pauseAfter(connect("ann", id), 1000)))
                .containsOnly(0);
        assertThat(accounts.busiest()).hasSizeLessThan(100).first().matches(client -> client.clientId() == null);

        advance(61_000);
        accounts.tick();
        assertThat(accounts.busiest()).as("only the account in debt stays").hasSize(1);
        assertThat(pauseAfter(connect("mallory", "fresh"), 1000)).isZero();
    }
}
