AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: replydesk answers a support mailbox from your own documents, and hands over when it should not.

Parameters:
  Address:
    Type: String
    Description: The address that customers write to, and that replies come from.
    AllowedPattern: "[^@\\sA-Z]+@[^@\\sA-Z]+"
  FallbackInbox:
    Type: String
    Description: A staff mailbox. It gets all mail until the first release, and word of inboxes that bounce.
    AllowedPattern: "[^@\\sA-Z]+@[^@\\sA-Z]+"

Globals:
  Function:
    Runtime: python3.12
    Architectures: [x86_64]
    CodeUri: functions/
    Environment:
      Variables:
        POWERTOOLS_SERVICE_NAME: !Ref AWS::StackName
        REPLYDESK_ADDRESS: !Ref Address
        REPLYDESK_FALLBACK_INBOX: !Ref FallbackInbox
        REPLYDESK_TABLE: !Ref Table
        REPLYDESK_BUCKET: !Ref Bucket
        REPLYDESK_CONFIGURATION_SET: !Ref ConfigurationSet
        REPLYDESK_OUTCOMES_TOPIC: !Ref OutcomesTopic
        REPLYDESK_INTAKE_QUEUE: !Ref IntakeQueue
        REPLYDESK_RETRIEVE_QUEUE: !Ref RetrieveQueue
        REPLYDESK_DRAFT_QUEUE: !Ref DraftQueue
        REPLYDESK_SEND_QUEUE: !Ref SendQueue
        REPLYDESK_ESCALATE_QUEUE: !Ref EscalateQueue
        REPLYDESK_RECONCILE_QUEUE: !Ref ReconcileQueue
        REPLYDESK_AWS_ENDPOINT: ""  # Declared so that `sam local invoke` can set it.

Resources:
  # Storage

  Table:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - {AttributeName: pk, AttributeType: S}
        - {AttributeName: shelf, AttributeType: S}
        - {AttributeName: shelved_at, AttributeType: S}
        - {AttributeName: customer_key, AttributeType: S}
      KeySchema:
        - {AttributeName: pk, KeyType: HASH}
      GlobalSecondaryIndexes:
        - IndexName: shelves
          KeySchema:
            - {AttributeName: shelf, KeyType: HASH}
            - {AttributeName: shelved_at, KeyType: RANGE}
          Projection: {ProjectionType: KEYS_ONLY}
        - IndexName: customers
          KeySchema:
            - {AttributeName: customer_key, KeyType: HASH}
          Projection: {ProjectionType: KEYS_ONLY}
      TimeToLiveSpecification: {AttributeName: expires_at, Enabled: true}

  Bucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain

  BucketPolicy:
    Type: AWS::S3::BucketPolicy
    Properties:
      Bucket: !Ref Bucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: ses.amazonaws.com}
            Action: s3:PutObject
            Resource: !Sub ${Bucket.Arn}/inbound/*
            Condition:
              StringEquals: {AWS:SourceAccount: !Ref AWS::AccountId}

  # Mail in: SES stores the raw mail, then tells intake's queue through SNS.

  RuleSet:
    Type: AWS::SES::ReceiptRuleSet
    Properties:
      RuleSetName: !Ref AWS::StackName

  ReceiptRule:
    Type: AWS::SES::ReceiptRule
    DependsOn: [BucketPolicy, SesTopicPolicy]
    Properties:
      RuleSetName: !Ref RuleSet
      Rule:
        Name: !Ref AWS::StackName
        Enabled: true
        ScanEnabled: true
        Recipients: [!Ref Address]
        Actions:
          - S3Action:
              BucketName: !Ref Bucket
              ObjectKeyPrefix: inbound/
              TopicArn: !Ref InboundTopic

  InboundTopic:
    Type: AWS::SNS::Topic

  InboundSubscription:
    Type: AWS::SNS::Subscription
    Properties:
      TopicArn: !Ref InboundTopic
      Protocol: sqs
      Endpoint: !GetAtt IntakeQueue.Arn
      RawMessageDelivery: true

  # Mail out: SES reports on each mail to reconcile's queue.

  ConfigurationSet:
    Type: AWS::SES::ConfigurationSet

  DeliveryEvents:
    Type: AWS::SES::ConfigurationSetEventDestination
    DependsOn: SesTopicPolicy
    Properties:
      ConfigurationSetName: !Ref ConfigurationSet
      EventDestination:
        Enabled: true
        MatchingEventTypes: [send, bounce, complaint, reject]
        SnsDestination: {TopicARN: !Ref DeliveryTopic}

  DeliveryTopic:
    Type: AWS::SNS::Topic

  DeliverySubscription:
    Type: AWS::SNS::Subscription
    Properties:
      TopicArn: !Ref DeliveryTopic
      Protocol: sqs
      Endpoint: !GetAtt ReconcileQueue.Arn
      RawMessageDelivery: true

  SesTopicPolicy:
    Type: AWS::SNS::TopicPolicy
    Properties:
      Topics: [!Ref InboundTopic, !Ref DeliveryTopic]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: ses.amazonaws.com}
            Action: sns:Publish
            Resource: "*"
            Condition:
              StringEquals: {AWS:SourceAccount: !Ref AWS::AccountId}

  SubscribedQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref IntakeQueue, !Ref ReconcileQueue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: sns.amazonaws.com}
            Action: sqs:SendMessage
            Resource: "*"
            Condition:
              ArnEquals: {aws:SourceArn: [!Ref InboundTopic, !Ref DeliveryTopic]}

  OutcomesTopic:
    Type: AWS::SNS::Topic

  # Intake

  IntakeFunction:
    Type: AWS::Serverless::Function
    Properties:
      Handler: replydesk.steps.intake.handler
      Timeout: 90
      MemorySize: 1536
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt IntakeQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]

  IntakeQueue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 540
      MessageRetentionPeriod: 1209600
      RedrivePolicy: {deadLetterTargetArn: !GetAtt IntakeDeadLetters.Arn, maxReceiveCount: 8}

  IntakeDeadLetters:
    Type: AWS::SQS::Queue
    Properties:
      MessageRetentionPeriod: 1209600

  # Retrieve

  RetrieveFunction:
    Type: AWS::Serverless::Function
    Properties:
      Handler: replydesk.steps.retrieve.handler
      Timeout: 90
      MemorySize: 1769
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt RetrieveQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]

  RetrieveQueue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 540
      MessageRetentionPeriod: 1209600
      RedrivePolicy: {deadLetterTargetArn: !GetAtt RetrieveDeadLetters.Arn, maxReceiveCount: 8}

  RetrieveDeadLetters:
    Type: AWS::SQS::Queue
    Properties:
      MessageRetentionPeriod: 1209600

  # Draft

  DraftFunction:
    Type: AWS::Serverless::Function
    Properties:
      Handler: replydesk.steps.draft.handler
      Timeout: 180
      MemorySize: 1024
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt DraftQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]

  DraftQueue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 1080
      MessageRetentionPeriod: 1209600
      RedrivePolicy: {deadLetterTargetArn: !GetAtt DraftDeadLetters.Arn, maxReceiveCount: 8}

  DraftDeadLetters:
    Type: AWS::SQS::Queue
    Properties:
      MessageRetentionPeriod: 1209600

  # Send

  SendFunction:
    Type: AWS::Serverless::Function
    Properties:
      Handler: replydesk.steps.send.handler
      Timeout: 120
      MemorySize: 512
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt SendQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]

  SendQueue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 720
      MessageRetentionPeriod: 1209600
      RedrivePolicy: {deadLetterTargetArn: !GetAtt SendDeadLetters.Arn, maxReceiveCount: 8}

  SendDeadLetters:
    Type: AWS::SQS::Queue
    Properties:
      MessageRetentionPeriod: 1209600

  # Escalate

  EscalateFunction:
    Type: AWS::Serverless::Function
    Properties:
      Handler: replydesk.steps.escalate.handler
      Timeout: 180
      MemorySize: 1024
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt EscalateQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]

  EscalateQueue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 1080
      MessageRetentionPeriod: 1209600
      RedrivePolicy: {deadLetterTargetArn: !GetAtt EscalateDeadLetters.Arn, maxReceiveCount: 8}

  EscalateDeadLetters:
    Type: AWS::SQS::Queue
    Properties:
      MessageRetentionPeriod: 1209600

  # Reconcile

  ReconcileFunction:
    Type: AWS::Serverless::Function
    Properties:
      Handler: replydesk.reconcile.handler
      Timeout: 120
      MemorySize: 512
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt ReconcileQueue.Arn
            BatchSize: 10
            FunctionResponseTypes: [ReportBatchItemFailures]
        Sweep:
          Type: Schedule
          Properties:
            Schedule: rate(15 minutes)

  ReconcileQueue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 720
      MessageRetentionPeriod: 1209600
      RedrivePolicy: {deadLetterTargetArn: !GetAtt ReconcileDeadLetters.Arn, maxReceiveCount: 8}

  ReconcileDeadLetters:
    Type: AWS::SQS::Queue
    Properties:
      MessageRetentionPeriod: 1209600

Outputs:
  Address: {Value: !Ref Address}
  FallbackInbox: {Value: !Ref FallbackInbox}
  Table: {Value: !Ref Table}
  Bucket: {Value: !Ref Bucket}
  ConfigurationSet: {Value: !Ref ConfigurationSet}
  OutcomesTopic: {Value: !Ref OutcomesTopic}
  IntakeQueue: {Value: !Ref IntakeQueue}
  RetrieveQueue: {Value: !Ref RetrieveQueue}
  DraftQueue: {Value: !Ref DraftQueue}
  SendQueue: {Value: !Ref SendQueue}
  EscalateQueue: {Value: !Ref EscalateQueue}
  ReconcileQueue: {Value: !Ref ReconcileQueue}
