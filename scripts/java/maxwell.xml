<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>rowkeeper</groupId>
  <artifactId>maxwell</artifactId>
  <version>1</version>
  <dependencies>
    <dependency>
      <groupId>com.zendesk</groupId><artifactId>maxwell</artifactId><version>1.22.6</version>
    </dependency>
    <!-- The client that it brings is too old for a Kafka 4 broker. -->
    <dependency><groupId>org.apache.kafka</groupId><artifactId>kafka-clients</artifactId><version>4.1.1</version></dependency>
  </dependencies>
</project>
