package dev.varve.replication.peer;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class AddressBookTest {
    private static final Contact IN_FILE = new Contact(2, "old", 9093);
    private static final Contact REGISTERED = new Contact(2, "new", 9093);

    private final AddressBook book = new AddressBook(1, List.of(new Contact(1, "self", 9093), IN_FILE));

    @Test
    void everyAddressIsKeptAndTheLastThatAnsweredComesFirst() {
        book.useRegistered(Map.of(2, REGISTERED.endpoint()));
        assertThat(book.byNode()).isEqualTo(Map.of(2, List.of(IN_FILE, REGISTERED)));

        book.onAnswered(REGISTERED, 2);
        assertThat(book.byNode()).isEqualTo(Map.of(2, List.of(REGISTERED, IN_FILE)));
    }

    @Test
    void whatStrangersReportIsBoundedExpiresAndDisplacesNothingElse() {
        IntStream.range(10, 10_000).forEach(id -> book.onReported(new Contact(id, "stranger", 1), 0));
        assertThat(book.byNode()).hasSize(AddressBook.MAX_REPORTED + 1).containsEntry(2, List.of(IN_FILE));

        book.expire(AddressBook.REPORT_VALID_MS + 1);
        assertThat(book.byNode()).containsOnlyKeys(2);
    }

    @Test
    void aMalformedReportIsDropped() {
        List.of(
                        new Contact(3, "x".repeat(256), 1),
                        new Contact(3, "", 1),
                        new Contact(3, "x", 70_000),
                        new Contact(-3, "x", 1))
                .forEach(contact -> book.onReported(contact, 0));

        assertThat(book.byNode()).containsOnlyKeys(2);
    }
}
