package dev.varve.cli.scenario;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The scenarios here have a semicolon for each line end. */
class ScenarioRunnerTest {
    private static Replay run(String lines) {
        return ScenarioRunner.run(ScenarioParser.parse(lines.replace(';', '\n')), 1);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '~', textBlock = """
            write a                                     | line 1: there is no topic yet
            topic t;;wrote a                            | line 3: 'wrote' is not a step; the nearest is write
            topic t;nodes 3                             | line 2: a scenario begins with at most one 'nodes'
            nodes 99                                    | line 1: the number of nodes is '99', but must be a whole number from 1 to 7
            topic t retension.ms=1h                     | line 1: 'retension.ms' is not a topic setting; the nearest is retention.ms
            topic t;topic t                             | line 2: Topic 't' already exists
            topic t;wait 5                              | line 2: the wait is '5', but must be a duration with its unit
            topic t;wait 9999w                          | line 2: the wait is '9999w', but must be at most 3650d
            topic t;kill 4                              | line 2: '4' is not a node; use 1 to 3
            topic t;kill                                | line 2: 'kill' lacks a node
            topic t;heal 1                              | line 2: '1' is one word too many
            topic t;write a ack=1                       | line 2: this line takes no option 'ack'; it takes acks,
            topic t;write "a b                          | line 2: quotes must be in pairs
            topic t;write a topic=u                     | line 2: there is no topic 'u', only t
            topic t;commit x                            | line 2: no transaction 'x' is open
            topic t;load 2000;write a                   | line 3: a scenario writes at most 2000 records
            topic t;corrupt 1 offset=0                  | line 2: node 1 has no committed, intact record at offset 0
            topic t;kill 1 2;kill leader                | line 3: no running node has that role in t now
            topic t;kill 1 2;set retention.ms=1h        | line 3: there is no controller
            topic t;reassign 1 1                        | line 2: A partition needs at least one node, each once
            """)
    void aMistakeNamesItsLine(String scenario, String message) {
        assertThatThrownBy(() -> run(scenario))
                .isInstanceOf(ScenarioException.class)
                .hasMessageStartingWith(message);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '~', textBlock = """
            expect leader 2 3                   | Node 1 leads.
            expect leader none                  | Node 1 leads.
            expect records a                    | Node 1 has a k:v.
            kill 2;expect records a k:v node=2  | Node 2 is down.
            expect lost a                       | Lost: no records.
            kill 1 2;expect lost none           | No node leads, so it is not known what is lost.
            expect doubt 1                      | In doubt: none.
            expect unacknowledged               | The last write was acknowledged.
            drop 1;write b;expect acknowledged  | Node 1 did not acknowledge 'b':
            expect history truncation           | The history has no such entry.
            expect history leader none          | The history has: Leads epoch 0
            expect end > 2                      | On node 1, end is 2.
            """)
    void aFailedExpectationSaysWhatIsSoInstead(String steps, String instead) {
        Replay replay = run("topic t;write a k:v;" + steps);

        assertThat(replay.failed()).isOne();
        assertThat(replay.steps().get(replay.steps().size() - 1).results())
                .singleElement()
                .asString()
                .startsWith(instead);
    }

    /** What no lesson uses. */
    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '~', textBlock = """
            nodes 1;topic t;write a;power-cut 1 torn;start 1;wait 1s;expect records a
            nodes 5;topic t;write a;reassign 4 5 2;wait 10s;expect records a node=all;expect bytes = 0 node=1;expect leader 2 4 5
            topic t;pause 1;wait 2s;expect leader 2 3;write a;resume 1;wait 1s;expect records a node=all
            topic t;cut 1 2 one-way;cut 1 3 one-way;wait 2s;expect leader 2 3
            topic t;cut 1;heal;wait 5s;expect leader 1;expect epoch = 0
            topic t;write a;stop 1;expect leader 2 3;expect history election "hand"
            topic t;write a;cut 3;wait 2s;set retention.ms=1m;wait 1h;expect log-start = 0 node=3;heal;wait 5s;expect log-start = 1 node=all
            topic t cleanup.policy=compact;write keyless;expect unacknowledged
            topic t compression.type=gzip;write "a b" "k=v" # and a comment;expect records "a b" "k=v"
            """)
    void aScenarioHolds(String scenario) {
        Replay replay = run(scenario);

        assertThat(replay.expectations()).isPositive();
        assertThat(replay.steps()).noneMatch(step -> Boolean.FALSE.equals(step.held()));
    }

    @Test
    void aFileFromWindowsMeansTheSame() {
        assertThat(ScenarioParser.parse("\uFEFF# Title\r\ntopic t\r\n\twrite\u00A0a \r\n"))
                .isEqualTo(ScenarioParser.parse("# Title\ntopic t\nwrite a"));
    }
}
