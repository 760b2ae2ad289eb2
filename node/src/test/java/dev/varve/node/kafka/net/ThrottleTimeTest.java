package dev.varve.node.kafka.net;

import static org.assertj.core.api.Assertions.assertThat;

import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.junit.jupiter.api.Test;

class ThrottleTimeTest {
    @Test
    void everyVersionOfEveryResponseCarriesTheTimeOrHasNoPlaceForIt() {
        for (ApiKeys key : ApiKeys.brokerApis()) {
            for (short version : key.allVersions()) {
                ApiMessage shared = key.messageType.newResponse();
                ApiMessage throttled = ThrottleTime.set(shared, version, 1234);

                boolean hasField = key.messageType.responseSchemas()[version].get("throttle_time_ms") != null;
                assertThat(throttled.toString().contains("throttleTimeMs=1234"))
                        .as("%s %d", key, version)
                        .isEqualTo(hasField);
                assertThat(shared.toString().contains("1234")).isEqualTo(key == ApiKeys.FETCH);
            }
        }
    }
}
