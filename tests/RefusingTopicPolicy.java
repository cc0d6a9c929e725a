import java.util.Map;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** Refuses every setting whose key occurs in the topic's name, so that a test can choose them. */
public class RefusingTopicPolicy implements CreateTopicPolicy {
    @Override
    public void validate(RequestMetadata request) {
        if (request.topic().startsWith("forbidden")) {
            throw new PolicyViolationException("this name is reserved");
        }
        if (request.configs().keySet().stream().anyMatch(request.topic()::contains)) {
            throw new PolicyViolationException("a setting is not supported");
        }
    }

    @Override
    public void configure(Map<String, ?> configs) {}

    @Override
    public void close() {}
}
