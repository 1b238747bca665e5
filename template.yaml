AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: replydesk answers support email from your own documents, and hands over to your staff what it should not answer.

# The resources are in this order: storage, incoming mail, outgoing mail, policies that the functions share, a section
# for each function, the operator's policy and dashboard, and alarms.
# The local stack is also built from this file. docs/reference/deploying.md explains each parameter.

Parameters:
  Address:
    Type: String
    Description: The address that customers write to, and that replies come from.
    AllowedPattern: "[^@\\sA-Z]+@[^@\\sA-Z]+"
    ConstraintDescription: must be one address, in lower case
  FallbackInbox:
    Type: String
    Description: A staff mailbox. It gets all mail until the first release is published, and a notice when another staff inbox bounces.
    AllowedPattern: "[^@\\sA-Z]+@[^@\\sA-Z]+"
    ConstraintDescription: must be one address, in lower case
  ForwardedTo:
    Type: String
    Default: ""
    Description: If another mail provider hosts Address, the address at SES that the provider forwards mail to.
    AllowedPattern: "([^@\\sA-Z]+@[^@\\sA-Z]+)?"
    ConstraintDescription: must be empty, or one address in lower case
  Aliases:
    Type: String
    Default: ""
    Description: Other addresses that customers write to, and that replies come from, separated by commas.
    AllowedPattern: "([^@,\\sA-Z]+@[^@,\\sA-Z]+(,[^@,\\sA-Z]+@[^@,\\sA-Z]+)*)?"
    ConstraintDescription: must be empty, or addresses in lower case with commas and no spaces between them
  ExistingRuleSet:
    Type: String
    Default: ""
    Description: If this region already receives mail, the name of its active receipt rule set.
  ChatModel:
    Type: String
    Default: anthropic.claude-haiku-5-5
    Description: The Bedrock chat model that the functions may call, without a prefix such as "global.". * is a wildcard, and "none" allows no model.
    AllowedPattern: "(?!(global|us|us-gov|eu|apac|jp|au|ca)\\.)[a-z0-9.:*-]+"
    ConstraintDescription: must be none, or a model id without its profile's prefix, such as anthropic.claude-haiku-5-5
  JudgeModel:
    Type: String
    Default: none
    Description: If [judge] names another Bedrock model than ChatModel, that model, written in the same way.
    AllowedPattern: "(?!(global|us|us-gov|eu|apac|jp|au|ca)\\.)[a-z0-9.:*-]+"
    ConstraintDescription: must be none, or a model id without its profile's prefix, such as anthropic.claude-haiku-5-5
  EmbeddingModel:
    Type: String
    Default: amazon.titan-embed-text-v2:0
    Description: The Bedrock embedding model that the functions may call. "none" allows no model.
    AllowedPattern: "[a-z0-9.:*-]+"
    ConstraintDescription: must be none, or a model id
  ApiKeySecret:
    Type: String
    Default: ""
    Description: For an OpenAI-compatible API, the name of the Secrets Manager secret that holds its key.
    AllowedPattern: "[\\w/+=.@-]*"
    ConstraintDescription: must be a secret's name, not its ARN
  ApiKeyParameter:
    Type: String
    Default: ""
    Description: Instead of ApiKeySecret, the path of the SSM SecureString that holds the API key, such as /replydesk/api-key.
    AllowedPattern: "(/[\\w/.-]+)?"
    ConstraintDescription: must be empty, or start with /
  JudgeApiKeySecret:
    Type: String
    Default: ""
    Description: If [judge] is on an OpenAI-compatible server of its own, the name of the Secrets Manager secret that holds its key.
    AllowedPattern: "[\\w/+=.@-]*"
    ConstraintDescription: must be a secret's name, not its ARN
  ToolsPolicyArn:
    Type: String
    Default: ""
    Description: The ARN of a managed policy that allows what your look-ups in kb/tools.py read in AWS.
  ActionsSecret:
    Type: String
    Default: ""
    Description: The name of a Secrets Manager secret that kb/actions.py may read. Nothing else in the stack may read it.
    AllowedPattern: "[\\w/+=.@-]*"
    ConstraintDescription: must be a secret's name, not its ARN
  ActionsPolicyArn:
    Type: String
    Default: ""
    Description: The ARN of a managed policy that allows what your actions in kb/actions.py do in AWS.
  Console:
    Type: String
    Default: none
    AllowedValues: [none, cognito, oidc]
    Description: Whether to host the web console. Staff sign in through a new Cognito user pool (cognito) or your OpenID Connect provider (oidc).
  OidcIssuer:
    Type: String
    Default: ""
    Description: With Console=oidc, the provider's issuer, such as https://accounts.google.com.
    AllowedPattern: "(https://[^\\s?#]+)?"
    ConstraintDescription: must be empty, or an https:// address
  OidcClientId:
    Type: String
    Default: ""
    Description: With Console=oidc, the id of the client that you registered with the provider.
  OidcClientSecret:
    Type: String
    Default: ""
    Description: If the OpenID Connect client has a secret, the name of the Secrets Manager secret that holds it.
    AllowedPattern: "[\\w/+=.@-]*"
    ConstraintDescription: must be a secret's name, not its ARN
  DatabaseUrlSecret:
    Type: String
    Default: ""
    Description: To keep search and reports in your own PostgreSQL instead of Aurora DSQL, the name of the Secrets Manager secret that holds its URL.
    AllowedPattern: "[\\w/+=.@-]*"
    ConstraintDescription: must be a secret's name, not its ARN
  ModelConcurrency:
    Type: Number
    Default: 4
    MinValue: 2
    MaxValue: 1000
    Description: The maximum concurrency of each function that calls a model (intake, retrieve and draft). Set it to suit the model's quota.
  SendConcurrency:
    Type: Number
    Default: 2
    MinValue: 2
    MaxValue: 1000
    Description: The maximum concurrency of each of the send, escalate and reconcile functions. Set it to suit your SES sending rate.
  AlarmEmail:
    Type: String
    Default: ""
    Description: The address that alarms are sent to. By default they go to FallbackInbox.
  HandoverAlarmPerHour:
    Type: Number
    Default: 30
    MinValue: 1
    Description: An alarm is raised when this many emails are handed over to staff in one hour.
  LogRetentionDays:
    Type: Number
    Default: 30
    AllowedValues: [1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 3653]
    Description: How many days logs are kept. They contain ids, but no email bodies or addresses.

Rules:
  OwnProviderIsNamed:
    RuleCondition: !Equals [!Ref Console, oidc]
    Assertions:
      - Assert: !And [!Not [!Equals [!Ref OidcIssuer, ""]], !Not [!Equals [!Ref OidcClientId, ""]]]
        AssertDescription: Console=oidc needs OidcIssuer and OidcClientId.

Conditions:
  OwnsRuleSet: !Equals [!Ref ExistingRuleSet, ""]
  HasAliases: !Not [!Equals [!Ref Aliases, ""]]
  IsForwarded: !Not [!Equals [!Ref ForwardedTo, ""]]
  HasKeySecret: !Not [!Equals [!Ref ApiKeySecret, ""]]
  HasKeyParameter: !Not [!Equals [!Ref ApiKeyParameter, ""]]
  HasKey: !Or [!Condition HasKeySecret, !Condition HasKeyParameter]
  HasJudgeKey: !Not [!Equals [!Ref JudgeApiKeySecret, ""]]
  HasToolsPolicy: !Not [!Equals [!Ref ToolsPolicyArn, ""]]
  HasActionsSecret: !Not [!Equals [!Ref ActionsSecret, ""]]
  HasActionsPolicy: !Not [!Equals [!Ref ActionsPolicyArn, ""]]
  HasConsole: !Not [!Equals [!Ref Console, none]]
  HasUserPool: !Equals [!Ref Console, cognito]
  HasOidcSecret: !And [!Equals [!Ref Console, oidc], !Not [!Equals [!Ref OidcClientSecret, ""]]]
  HasCluster: !Equals [!Ref DatabaseUrlSecret, ""]
  HasDatabaseUrl: !Not [!Condition HasCluster]
  HasAlarmEmail: !Not [!Equals [!Ref AlarmEmail, ""]]

Globals:
  Function:
    Runtime: python3.12
    Architectures: [x86_64]
    CodeUri: functions/
    Tracing: Active
    LoggingConfig: {LogGroup: !Ref LogGroup}
    Environment:
      Variables:
        HOME: /tmp  # On Lambda, this is the only folder that libraries can write to.
        PYDANTIC_DISABLE_PLUGINS: __all__  # Searching for plugins reads every package's metadata, which slows a cold start.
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
        REPLYDESK_ACT_QUEUE: !Ref ActQueue
        REPLYDESK_SEND_QUEUE: !Ref SendQueue
        REPLYDESK_ESCALATE_QUEUE: !Ref EscalateQueue
        REPLYDESK_RECONCILE_QUEUE: !Ref ReconcileQueue
        REPLYDESK_PUBLISH_QUEUE: !Ref PublishQueue
        REPLYDESK_SETTINGS_QUEUE: !Ref SettingsQueue
        REPLYDESK_API_KEY_SECRET: !Ref ApiKeySecret
        REPLYDESK_API_KEY_PARAMETER: !Ref ApiKeyParameter
        REPLYDESK_JUDGE_API_KEY_SECRET: !Ref JudgeApiKeySecret
        # These three are empty on AWS. They are declared because `sam local invoke` can only set declared variables.
        REPLYDESK_AWS_ENDPOINT: ""
        OPENAI_API_KEY: ""
        REPLYDESK_JUDGE_API_KEY: ""

Resources:
  # Storage. The table and the bucket are kept when the stack is deleted, unless their first deploy is rolled back.
  # The `shelves` index lists the items of one partition (`shelf`), such as all runs with one status, in time order
  # (`shelved_at`). These names are part of the stored data, so they cannot change.

  Table:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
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
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}
      SSESpecification: {SSEEnabled: true}
      # With keys only, the stream keeps nothing of an erased customer's mail.
      StreamSpecification: {StreamViewType: KEYS_ONLY}

  # The read model, which search and reports use. It is a copy of the table, so it needs no backups and goes with the stack.
  DatabaseCluster:
    Type: AWS::DSQL::Cluster
    Condition: HasCluster
    Properties:
      DeletionProtectionEnabled: false
      Tags: [{Key: Name, Value: !Ref AWS::StackName}]

  # Versioning is off, because old versions would keep a customer's mail after it was erased.
  Bucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BucketEncryption:
        ServerSideEncryptionConfiguration:
          - ServerSideEncryptionByDefault: {SSEAlgorithm: AES256}
      OwnershipControls:
        Rules: [{ObjectOwnership: BucketOwnerEnforced}]
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true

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
              StringEquals:
                AWS:SourceAccount: !Ref AWS::AccountId
                # The receipt rule's ARN is built from names, because the rule cannot be created until this policy exists.
                AWS:SourceArn: !Sub
                  - arn:${AWS::Partition}:ses:${AWS::Region}:${AWS::AccountId}:receipt-rule-set/${Set}:receipt-rule/${AWS::StackName}
                  - Set: !If [OwnsRuleSet, !Ref AWS::StackName, !Ref ExistingRuleSet]
          - Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: [!GetAtt Bucket.Arn, !Sub "${Bucket.Arn}/*"]
            Condition:
              Bool: {aws:SecureTransport: false, aws:PrincipalIsAWSService: false}

  # The topics need their own key: the AWS-managed key for SNS does not let SES or CloudWatch publish.
  TopicKey:
    Type: AWS::KMS::Key
    Properties:
      Description: !Sub Encrypts the topics of ${AWS::StackName}
      EnableKeyRotation: true
      PendingWindowInDays: 7
      KeyPolicy:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {AWS: !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:root"}
            Action: kms:*
            Resource: "*"
          - Effect: Allow
            Principal: {Service: [ses.amazonaws.com, cloudwatch.amazonaws.com]}
            Action: [kms:GenerateDataKey*, kms:Decrypt]
            Resource: "*"
            Condition:
              StringEqualsIfExists: {aws:SourceAccount: !Ref AWS::AccountId}

  # Incoming mail. SES stores the raw email in the bucket, then notifies intake's queue through SNS.
  # CloudFormation cannot activate a receipt rule set, so `replydesk setup` does that.

  RuleSet:
    Type: AWS::SES::ReceiptRuleSet
    Condition: OwnsRuleSet
    Properties:
      RuleSetName: !Ref AWS::StackName

  ReceiptRule:
    Type: AWS::SES::ReceiptRule
    # Mail can arrive as soon as the rule exists, so everything between it and intake's queue is created first.
    DependsOn: [BucketPolicy, SesTopicPolicy, InboundSubscription]
    Properties:
      RuleSetName: !If [OwnsRuleSet, !Ref RuleSet, !Ref ExistingRuleSet]
      Rule:
        Name: !Ref AWS::StackName
        Enabled: true
        ScanEnabled: true
        Recipients: !If
          - HasAliases
          - !Split [",", !If [IsForwarded, !Sub "${ForwardedTo},${Aliases}", !Sub "${Address},${Aliases}"]]
          - [!If [IsForwarded, !Ref ForwardedTo, !Ref Address]]
        Actions:
          - S3Action:
              BucketName: !Ref Bucket
              ObjectKeyPrefix: inbound/
              TopicArn: !Ref InboundTopic

  InboundTopic:
    Type: AWS::SNS::Topic
    Properties: {KmsMasterKeyId: !Ref TopicKey}

  InboundSubscription:
    Type: AWS::SNS::Subscription
    DependsOn: [IntakeQueuePolicy, IntakeDeadLettersPolicy]
    Properties:
      TopicArn: !Ref InboundTopic
      Protocol: sqs
      Endpoint: !GetAtt IntakeQueue.Arn
      RawMessageDelivery: true
      RedrivePolicy: {deadLetterTargetArn: !GetAtt IntakeDeadLetters.Arn}

  IntakeQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref IntakeQueue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: sns.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt IntakeQueue.Arn
            Condition:
              ArnEquals: {aws:SourceArn: !Ref InboundTopic}

  IntakeDeadLettersPolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref IntakeDeadLetters]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: sns.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt IntakeDeadLetters.Arn
            Condition:
              ArnEquals: {aws:SourceArn: !Ref InboundTopic}

  # Outgoing mail. SES reports each send, bounce, complaint and rejection to reconcile's queue through SNS.

  ConfigurationSet:
    Type: AWS::SES::ConfigurationSet
    Properties:
      Name: !Ref AWS::StackName
      # SES suppresses an address only after a bounce. If complaints counted too, one "report spam" by a member of staff
      # would stop all hand-overs to their inbox. We record customers' complaints in the table instead.
      SuppressionOptions: {SuppressedReasons: [BOUNCE]}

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
    Properties: {KmsMasterKeyId: !Ref TopicKey}

  DeliverySubscription:
    Type: AWS::SNS::Subscription
    DependsOn: ReconcileQueuePolicy
    Properties:
      TopicArn: !Ref DeliveryTopic
      Protocol: sqs
      Endpoint: !GetAtt ReconcileQueue.Arn
      RawMessageDelivery: true

  ReconcileQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref ReconcileQueue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: sns.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt ReconcileQueue.Arn
            Condition:
              ArnEquals: {aws:SourceArn: !Ref DeliveryTopic}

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
            Resource: "*"  # In a topic policy, "*" means only the topic that the policy is attached to.
            Condition:
              StringEquals: {AWS:SourceAccount: !Ref AWS::AccountId}

  # The outcome of each email is published here, for your webhook or help desk to subscribe to.
  OutcomesTopic:
    Type: AWS::SNS::Topic
    Properties: {KmsMasterKeyId: alias/aws/sns}

  # Resources that the functions share. Each function has an explicit role, because the role that SAM generates would
  # let it read every queue in the account.

  # All functions log to one group, so that one query can follow an email through all its steps.
  LogGroup:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  RunnerPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: What the runner does for every function
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: ReadState
            Effect: Allow
            Action: [dynamodb:GetItem, dynamodb:BatchGetItem]
            Resource: !GetAtt Table.Arn
          - Sid: CommitRuns
            Effect: Allow
            Action: dynamodb:PutItem
            Resource: !GetAtt Table.Arn
            Condition:
              ForAllValues:StringLike: {dynamodb:LeadingKeys: ["run#*"]}
          # `dossiers/` holds each email's context: the parsed email, the retrieved passages and the draft.
          - Sid: ReadReleasesAndDossiers
            Effect: Allow
            Action: s3:GetObject
            Resource: [!Sub "${Bucket.Arn}/releases/*", !Sub "${Bucket.Arn}/dossiers/*"]
          # This has no prefix condition. With one, S3 would answer AccessDenied for an object that is only missing.
          - Sid: ListKeys
            Effect: Allow
            Action: s3:ListBucket
            Resource: !GetAtt Bucket.Arn
          # A customer can be erased while a function is working on their email. The function then deletes what it wrote.
          - Sid: RemoveErasedDossiers
            Effect: Allow
            Action: s3:DeleteObject
            Resource: !Sub ${Bucket.Arn}/dossiers/*
          - Sid: Log
            Effect: Allow
            Action: [logs:CreateLogStream, logs:PutLogEvents]
            Resource: !GetAtt LogGroup.Arn
          - Sid: Trace
            Effect: Allow
            Action: [xray:PutTraceSegments, xray:PutTelemetryRecords]
            Resource: "*"  # X-Ray does not support resource-level permissions for these actions.

  SendMailPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Sends mail, from the support address only
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          # SES checks a raw message against both actions, and in the sandbox checks the recipient's identity too.
          - Effect: Allow
            Action: [ses:SendEmail, ses:SendRawEmail]
            Resource: !Sub arn:${AWS::Partition}:ses:${AWS::Region}:${AWS::AccountId}:identity/*
            Condition:
              StringEquals:
                ses:FromAddress: !If [HasAliases, !Split [",", !Sub "${Address},${Aliases}"], !Ref Address]
          - Effect: Allow
            Action: [ses:SendEmail, ses:SendRawEmail]
            Resource: !Sub arn:${AWS::Partition}:ses:${AWS::Region}:${AWS::AccountId}:configuration-set/${ConfigurationSet}

  ChatModelPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Calls the chat model, directly or through a profile that may route to another region
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: bedrock:InvokeModel
            Resource:
              - !Sub arn:${AWS::Partition}:bedrock:*::foundation-model/${ChatModel}
              - !Sub arn:${AWS::Partition}:bedrock:${AWS::Region}:${AWS::AccountId}:inference-profile/*.${ChatModel}
              - !Sub arn:${AWS::Partition}:bedrock:${AWS::Region}:${AWS::AccountId}:project/*

  EmbeddingModelPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Calls the embedder
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: bedrock:InvokeModel
            Resource:
              - !Sub arn:${AWS::Partition}:bedrock:${AWS::Region}::foundation-model/${EmbeddingModel}
              - !Sub arn:${AWS::Partition}:bedrock:${AWS::Region}:${AWS::AccountId}:project/*

  ApiKeyPolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: HasKey
    Properties:
      Description: Reads the key of an OpenAI-compatible API
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - !If
            - HasKeySecret
            - Effect: Allow
              Action: secretsmanager:GetSecretValue
              Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${ApiKeySecret}-??????
            - Effect: Allow
              Action: ssm:GetParameter
              Resource: !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter${ApiKeyParameter}

  JudgeApiKeyPolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: HasJudgeKey
    Properties:
      Description: Reads the key of the judge's OpenAI-compatible API
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: secretsmanager:GetSecretValue
            Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${JudgeApiKeySecret}-??????

  DatabasePolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Connects to the read model's database
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - !If
            - HasCluster
            - {Effect: Allow, Action: "dsql:DbConnect", Resource: !GetAtt DatabaseCluster.ResourceArn}
            - Effect: Allow
              Action: secretsmanager:GetSecretValue
              Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${DatabaseUrlSecret}-??????

  # Each section below has a function, its role, its queue and its dead-letter queue.
  # - A queue's visibility timeout is six times its function's timeout, and messages are kept for 14 days.
  # - A message can be received 8 times: 5 attempts at the step, then 3 attempts to hand the email over to staff.
  # - Concurrency is limited on the event source, because throttling the function would use up those receives.
  # - IAM limits writes to the table by key prefix. `handling#` items are tickets.

  # Intake parses each email, finds its thread and triages it.

  IntakeFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: makefile, ContextPath: infra, WorkingDirectory: .}
    Properties:
      Handler: replydesk.steps.intake.handler
      Role: !GetAtt IntakeRole.Arn
      Environment:
        Variables:
          MALLOC_MMAP_THRESHOLD_: "1048576"  # Makes glibc return the memory that was used to decode a large attachment.
      Timeout: 90
      MemorySize: 1536
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt IntakeQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: !Ref ModelConcurrency}

  IntakeRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: "sts:AssumeRole"}]
      ManagedPolicyArns:
        - !Ref RunnerPolicy
        - !Ref ChatModelPolicy
        - !If [HasKey, !Ref ApiKeyPolicy, !Ref AWS::NoValue]
      Policies:
        - PolicyName: intake
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes, sqs:ChangeMessageVisibility]
                Resource: !GetAtt IntakeQueue.Arn
              - {Sid: ContinuePreviews, Effect: Allow, Action: "sqs:SendMessage", Resource: !GetAtt IntakeQueue.Arn}
              - Sid: PassOnEvents
                Effect: Allow
                Action: sqs:SendMessage
                Resource:
                  - !GetAtt RetrieveQueue.Arn
                  - !GetAtt ActQueue.Arn
                  - !GetAtt SendQueue.Arn
                  - !GetAtt EscalateQueue.Arn
              - {Sid: AnnounceOutcomes, Effect: Allow, Action: "sns:Publish", Resource: !Ref OutcomesTopic}
              - Sid: RemoveErasedThreads
                Effect: Allow
                Action: dynamodb:DeleteItem
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike: {dynamodb:LeadingKeys: ["thread#*", "handling#*", "suggestion#*"]}
              - Effect: Allow
                Action: s3:GetObject
                Resource: !Sub ${Bucket.Arn}/inbound/*
              - Effect: Allow
                Action: s3:PutObject
                Resource: !Sub ${Bucket.Arn}/dossiers/*
              - Effect: Allow
                Action: dynamodb:PutItem
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike: {dynamodb:LeadingKeys: ["id#*", "suggestion#*", topics]}
              # Intake records at once that staff own a thread that they have answered, and who wrote about an incident.
              - Effect: Allow
                Action: dynamodb:UpdateItem
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike: {dynamodb:LeadingKeys: ["thread#*", "affected#*"]}
              # Intake looks up the customer's other threads.
              - Effect: Allow
                Action: dynamodb:Query
                Resource: !Sub ${Table.Arn}/index/customers

  IntakeQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 540
      MessageRetentionPeriod: 1209600
      RedrivePolicy: {deadLetterTargetArn: !GetAtt IntakeDeadLetters.Arn, maxReceiveCount: 8}

  IntakeDeadLetters:
    Type: AWS::SQS::Queue
    Properties: {SqsManagedSseEnabled: true, MessageRetentionPeriod: 1209600}

  # Retrieve searches the knowledge base for passages that may answer the email.

  RetrieveFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: makefile, ContextPath: infra, WorkingDirectory: .}
    Properties:
      Handler: replydesk.steps.retrieve.handler
      Role: !GetAtt RetrieveRole.Arn
      Timeout: 90
      MemorySize: 1769
      EphemeralStorage: {Size: 10240}  # Fits the indexes of two releases in use, and a third that is being unpacked.
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt RetrieveQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: !Ref ModelConcurrency}

  RetrieveRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: "sts:AssumeRole"}]
      ManagedPolicyArns:
        - !Ref RunnerPolicy
        - !Ref EmbeddingModelPolicy
        - !If [HasKey, !Ref ApiKeyPolicy, !Ref AWS::NoValue]
      Policies:
        - PolicyName: retrieve
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes, sqs:ChangeMessageVisibility]
                Resource: !GetAtt RetrieveQueue.Arn
              - {Sid: ContinuePreviews, Effect: Allow, Action: "sqs:SendMessage", Resource: !GetAtt RetrieveQueue.Arn}
              - Sid: PassOnEvents
                Effect: Allow
                Action: sqs:SendMessage
                Resource: [!GetAtt DraftQueue.Arn, !GetAtt EscalateQueue.Arn]
              - Sid: RemoveErasedThreads
                Effect: Allow
                Action: dynamodb:DeleteItem
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike: {dynamodb:LeadingKeys: ["thread#*", "handling#*"]}
              - Effect: Allow
                Action: s3:PutObject
                Resource: !Sub ${Bucket.Arn}/dossiers/*
              - Effect: Allow
                Action: dynamodb:UpdateItem
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike: {dynamodb:LeadingKeys: ["thread#*"]}
              - Sid: ApplyRules
                Effect: Allow
                Action: dynamodb:PutItem
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike: {dynamodb:LeadingKeys: ["handling#*"]}

  RetrieveQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 540
      MessageRetentionPeriod: 1209600
      RedrivePolicy: {deadLetterTargetArn: !GetAtt RetrieveDeadLetters.Arn, maxReceiveCount: 8}

  RetrieveDeadLetters:
    Type: AWS::SQS::Queue
    Properties: {SqsManagedSseEnabled: true, MessageRetentionPeriod: 1209600}

  # Draft writes a reply from the passages, and checks it.

  DraftFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: makefile, ContextPath: infra, WorkingDirectory: .}
    Properties:
      Handler: replydesk.steps.draft.handler
      Role: !GetAtt DraftRole.Arn
      Environment:
        Variables:
          REPLYDESK_CODE_ROLE: !If [HasToolsPolicy, !GetAtt ToolsRole.Arn, none]
      Timeout: 180
      MemorySize: 1024
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt DraftQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: !Ref ModelConcurrency}

  DraftRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: "sts:AssumeRole"}]
      ManagedPolicyArns:
        - !Ref RunnerPolicy
        - !Ref ChatModelPolicy
        - !Ref EmbeddingModelPolicy
        - !If [HasKey, !Ref ApiKeyPolicy, !Ref AWS::NoValue]
        - !If [HasJudgeKey, !Ref JudgeApiKeyPolicy, !Ref AWS::NoValue]
      Policies:
        - PolicyName: draft
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Sid: CallTheJudge
                Effect: Allow
                Action: bedrock:InvokeModel
                Resource:
                  - !Sub arn:${AWS::Partition}:bedrock:*::foundation-model/${JudgeModel}
                  - !Sub arn:${AWS::Partition}:bedrock:${AWS::Region}:${AWS::AccountId}:inference-profile/*.${JudgeModel}
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes, sqs:ChangeMessageVisibility]
                Resource: !GetAtt DraftQueue.Arn
              - {Sid: ContinuePreviews, Effect: Allow, Action: "sqs:SendMessage", Resource: !GetAtt DraftQueue.Arn}
              - Sid: PassOnEvents
                Effect: Allow
                Action: sqs:SendMessage
                Resource: [!GetAtt ActQueue.Arn, !GetAtt SendQueue.Arn, !GetAtt EscalateQueue.Arn]
              # `replydesk connect` stores these. The secrets under write/ are for act alone.
              - Sid: ReadConnectors
                Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:replydesk/${Table}/read/*
              - Sid: RecordRequestedCalls
                Effect: Allow
                Action: dynamodb:UpdateItem
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike: {dynamodb:LeadingKeys: ["request#*"]}
              - Sid: FindRepeatedCalls
                Effect: Allow
                Action: dynamodb:Query
                Resource: !Sub ${Table.Arn}/index/customers
              - Effect: Allow
                Action: s3:PutObject
                Resource: !Sub ${Bucket.Arn}/dossiers/*

  # kb/tools.py runs in a separate process with this role. It does not get draft's credentials.
  ToolsRole:
    Type: AWS::IAM::Role
    Condition: HasToolsPolicy
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {AWS: !GetAtt DraftRole.Arn}, Action: "sts:AssumeRole"}]
      ManagedPolicyArns: [!Ref ToolsPolicyArn]

  DraftQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 1080
      MessageRetentionPeriod: 1209600
      RedrivePolicy: {deadLetterTargetArn: !GetAtt DraftDeadLetters.Arn, maxReceiveCount: 8}

  DraftDeadLetters:
    Type: AWS::SQS::Queue
    Properties: {SqsManagedSseEnabled: true, MessageRetentionPeriod: 1209600}

  # Act runs approved actions. It is the only function with kb/actions.py, and it cannot call a model or send mail.

  ActFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: makefile, ContextPath: infra, WorkingDirectory: .}
    Properties:
      Handler: replydesk.steps.act.handler
      Role: !GetAtt ActRole.Arn
      Timeout: 150
      MemorySize: 1024
      Environment:
        Variables:
          REPLYDESK_CODE_ROLE: !GetAtt ActionsRole.Arn
          ACTIONS_SECRET: !Ref ActionsSecret
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt ActQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: 2}

  ActRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: "sts:AssumeRole"}]
      ManagedPolicyArns:
        - !Ref RunnerPolicy
      Policies:
        - PolicyName: act
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes, sqs:ChangeMessageVisibility]
                Resource: !GetAtt ActQueue.Arn
              - Sid: PassOnEvents
                Effect: Allow
                Action: sqs:SendMessage
                Resource: [!GetAtt ActQueue.Arn, !GetAtt DraftQueue.Arn, !GetAtt EscalateQueue.Arn]
              - Sid: UseConnectors
                Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:replydesk/${Table}/*
              - {Sid: AnnounceOutcomes, Effect: Allow, Action: "sns:Publish", Resource: !Ref OutcomesTopic}
              - Sid: RemoveErasedThreads
                Effect: Allow
                Action: dynamodb:DeleteItem
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike: {dynamodb:LeadingKeys: ["thread#*", "handling#*"]}
              - Effect: Allow
                Action: dynamodb:UpdateItem
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike: {dynamodb:LeadingKeys: ["thread#*", "count#action#*"]}
              - Effect: Allow
                Action: s3:PutObject
                Resource: !Sub ${Bucket.Arn}/dossiers/*

  # kb/actions.py runs with this role. The trust policy names ActRole, so act needs no other permission to assume it.
  ActionsRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {AWS: !GetAtt ActRole.Arn}, Action: "sts:AssumeRole"}]
      ManagedPolicyArns:
        - !If [HasActionsPolicy, !Ref ActionsPolicyArn, !Ref AWS::NoValue]
      Policies:
        - !If
          - HasActionsSecret
          - PolicyName: secret
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - Effect: Allow
                  Action: secretsmanager:GetSecretValue
                  Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${ActionsSecret}-??????
          - !Ref AWS::NoValue

  ActQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 900
      MessageRetentionPeriod: 1209600
      RedrivePolicy: {deadLetterTargetArn: !GetAtt ActDeadLetters.Arn, maxReceiveCount: 8}

  ActDeadLetters:
    Type: AWS::SQS::Queue
    Properties: {SqsManagedSseEnabled: true, MessageRetentionPeriod: 1209600}

  # Send mails the reply to the customer.

  SendFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: makefile, ContextPath: infra, WorkingDirectory: .}
    Properties:
      Handler: replydesk.steps.send.handler
      Role: !GetAtt SendRole.Arn
      Environment:
        Variables:
          REPLYDESK_CONSOLE_URL: !If [HasConsole, !GetAtt ConsoleApi.ApiEndpoint, ""]  # For the links that rate a reply.
      Timeout: 120
      MemorySize: 512
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt SendQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: !Ref SendConcurrency}

  SendRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: "sts:AssumeRole"}]
      ManagedPolicyArns:
        - !Ref RunnerPolicy
        - !Ref SendMailPolicy
      Policies:
        - PolicyName: send
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes, sqs:ChangeMessageVisibility]
                Resource: !GetAtt SendQueue.Arn
              - Sid: PassOnEvents
                Effect: Allow
                Action: sqs:SendMessage
                Resource: [!GetAtt EscalateQueue.Arn, !GetAtt IntakeQueue.Arn]
              - {Sid: AnnounceOutcomes, Effect: Allow, Action: "sns:Publish", Resource: !Ref OutcomesTopic}
              - Sid: RemoveErasedThreads
                Effect: Allow
                Action: dynamodb:DeleteItem
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike: {dynamodb:LeadingKeys: ["thread#*", "handling#*"]}
              - Effect: Allow
                Action: dynamodb:UpdateItem
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike: {dynamodb:LeadingKeys: ["thread#*", "count#*"]}
              - Effect: Allow
                Action: dynamodb:PutItem
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike: {dynamodb:LeadingKeys: ["id#*", "handling#*", rating-key]}

  SendQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 720
      MessageRetentionPeriod: 1209600
      RedrivePolicy: {deadLetterTargetArn: !GetAtt SendDeadLetters.Arn, maxReceiveCount: 8}

  SendDeadLetters:
    Type: AWS::SQS::Queue
    Properties: {SqsManagedSseEnabled: true, MessageRetentionPeriod: 1209600}

  # Escalate mails hand-overs and review requests to staff.

  EscalateFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: makefile, ContextPath: infra, WorkingDirectory: .}
    Properties:
      Handler: replydesk.steps.escalate.handler
      Role: !GetAtt EscalateRole.Arn
      Timeout: 180
      MemorySize: 1024
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt EscalateQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: !Ref SendConcurrency}

  EscalateRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: "sts:AssumeRole"}]
      ManagedPolicyArns:
        - !Ref RunnerPolicy
        - !Ref SendMailPolicy
      Policies:
        - PolicyName: escalate
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes, sqs:ChangeMessageVisibility]
                Resource: !GetAtt EscalateQueue.Arn
              - Sid: PassOnEvents
                Effect: Allow
                Action: sqs:SendMessage
                Resource: [!GetAtt EscalateQueue.Arn, !GetAtt IntakeQueue.Arn]
              - {Sid: AnnounceOutcomes, Effect: Allow, Action: "sns:Publish", Resource: !Ref OutcomesTopic}
              - Sid: RemoveErasedThreads
                Effect: Allow
                Action: dynamodb:DeleteItem
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike: {dynamodb:LeadingKeys: ["thread#*", "handling#*"]}
              - Effect: Allow
                Action: s3:GetObject
                Resource: !Sub ${Bucket.Arn}/inbound/*
              - Effect: Allow
                Action: dynamodb:UpdateItem
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike: {dynamodb:LeadingKeys: ["thread#*", "count#*", "affected#*"]}
              - Effect: Allow
                Action: dynamodb:PutItem
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike: {dynamodb:LeadingKeys: ["id#*", "suppressed#*", "handling#*"]}
              - Effect: Allow
                Action: dynamodb:Query
                Resource: [!Sub "${Table.Arn}/index/shelves", !Sub "${Table.Arn}/index/customers"]

  EscalateQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 1080
      MessageRetentionPeriod: 1209600
      RedrivePolicy: {deadLetterTargetArn: !GetAtt EscalateDeadLetters.Arn, maxReceiveCount: 8}

  EscalateDeadLetters:
    Type: AWS::SQS::Queue
    Properties: {SqsManagedSseEnabled: true, MessageRetentionPeriod: 1209600}

  # Reconcile runs the background tasks: it handles SES's delivery events, and runs the scheduled sweep.

  ReconcileFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: makefile, ContextPath: infra, WorkingDirectory: .}
    Properties:
      Handler: replydesk.tasks.reconcile.handler
      Role: !GetAtt ReconcileRole.Arn
      Environment:
        Variables:
          REPLYDESK_DATABASE_ENDPOINT: !If [HasCluster, !GetAtt DatabaseCluster.Endpoint, ""]
          REPLYDESK_DATABASE_ROLE: replydesk
          REPLYDESK_DATABASE_URL_SECRET: !Ref DatabaseUrlSecret
      Timeout: 120
      MemorySize: 512
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt ReconcileQueue.Arn
            BatchSize: 10
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: !Ref SendConcurrency}
        Sweep: {Type: Schedule, Properties: {Schedule: rate(15 minutes)}}

  ReconcileRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: "sts:AssumeRole"}]
      ManagedPolicyArns:
        - !Ref RunnerPolicy
        - !Ref DatabasePolicy
      Policies:
        - PolicyName: reconcile
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes, sqs:SendMessage]
                Resource: !GetAtt ReconcileQueue.Arn
              - Sid: PassOnEvents
                Effect: Allow
                Action: sqs:SendMessage
                Resource:
                  - !GetAtt IntakeQueue.Arn
                  - !GetAtt RetrieveQueue.Arn
                  - !GetAtt DraftQueue.Arn
                  - !GetAtt ActQueue.Arn
                  - !GetAtt SendQueue.Arn
                  - !GetAtt EscalateQueue.Arn
              - {Sid: AnnounceOutcomes, Effect: Allow, Action: "sns:Publish", Resource: !Ref OutcomesTopic}
              - Sid: RemoveErasedThreads
                Effect: Allow
                Action: dynamodb:DeleteItem
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike: {dynamodb:LeadingKeys: ["thread#*", "handling#*"]}
              - Effect: Allow
                Action: dynamodb:PutItem
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike: {dynamodb:LeadingKeys: ["id#*", "handling#*"]}
              - Effect: Allow
                Action: dynamodb:Query
                Resource: !Sub ${Table.Arn}/index/*
              # Earlier versions kept summaries of the mail here and in the item `ledger`. The first fill deletes them.
              - Sid: DeleteOldSummaries
                Effect: Allow
                Action: s3:DeleteObject
                Resource: [!Sub "${Bucket.Arn}/ledger/*", !Sub "${Bucket.Arn}/directory/*"]
              - Sid: NoteWhomMailNames
                Effect: Allow
                Action: s3:GetObject
                Resource: !Sub ${Bucket.Arn}/inbound/*
              - Sid: FinishResolvingIncidents
                Effect: Allow
                Action: dynamodb:PutItem
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike: {dynamodb:LeadingKeys: [incidents, "incident#*"]}
              - Sid: TrackAllClears
                Effect: Allow
                Action: [dynamodb:UpdateItem, dynamodb:DeleteItem]
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike: {dynamodb:LeadingKeys: ["affected#*"]}
              - Sid: StoreLargeAllClears
                Effect: Allow
                Action: s3:PutObject
                Resource: !Sub ${Bucket.Arn}/dossiers/*
              - Sid: MarkWhatWasQueued
                Effect: Allow
                Action: dynamodb:UpdateItem
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike: {dynamodb:LeadingKeys: ["count#swept#*"]}
              # The sweep adds the customer's name and related emails to threads.
              - Effect: Allow
                Action: dynamodb:UpdateItem
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike: {dynamodb:LeadingKeys: ["thread#*"]}
              # The sweep deletes data whose retention period has ended.
              - Effect: Allow
                Action: dynamodb:DeleteItem
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike: {dynamodb:LeadingKeys: ["id#*", "suggestion#*", ledger]}
              - Effect: Allow
                Action: s3:DeleteObject
                Resource: [!Sub "${Bucket.Arn}/inbound/*", !Sub "${Bucket.Arn}/gaps/*"]

  ReconcileQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 720
      MessageRetentionPeriod: 1209600
      RedrivePolicy: {deadLetterTargetArn: !GetAtt ReconcileDeadLetters.Arn, maxReceiveCount: 8}

  ReconcileDeadLetters:
    Type: AWS::SQS::Queue
    Properties: {SqsManagedSseEnabled: true, MessageRetentionPeriod: 1209600}

  # The projector copies each changed run, thread and ticket to the read model. It can write nothing else.

  ProjectorFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: makefile, ContextPath: infra, WorkingDirectory: .}
    Properties:
      Handler: replydesk.tasks.stream.handler
      Role: !GetAtt ProjectorRole.Arn
      Environment:
        Variables:
          REPLYDESK_DATABASE_ENDPOINT: !If [HasCluster, !GetAtt DatabaseCluster.Endpoint, ""]
          REPLYDESK_DATABASE_ROLE: replydesk
          REPLYDESK_DATABASE_URL_SECRET: !Ref DatabaseUrlSecret
      Timeout: 300
      MemorySize: 1024
      Events:
        Stream:
          Type: DynamoDB
          Properties:
            Stream: !GetAtt Table.StreamArn
            StartingPosition: TRIM_HORIZON
            BatchSize: 100
            MaximumBatchingWindowInSeconds: 2  # An email's run is written once for each step, and projected fewer times.
            FilterCriteria:
              Filters:
                - Pattern: '{"dynamodb": {"Keys": {"pk": {"S": [{"prefix": "run#"}, {"prefix": "thread#"}, {"prefix": "handling#"}]}}}}'
            # The handler skips an item that it cannot project, so retries only have to outlast an outage. Bisecting
            # gets past a batch that takes too much time or memory. The stream drops a record after 24 hours, so at
            # 23 hours it is reported as lost.
            BisectBatchOnFunctionError: true
            MaximumRetryAttempts: 1000
            MaximumRecordAgeInSeconds: 82800
            DestinationConfig:
              OnFailure: {Destination: !GetAtt ProjectorFailures.Arn}

  ProjectorRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: "sts:AssumeRole"}]
      ManagedPolicyArns:
        - !Ref DatabasePolicy
      Policies:
        - PolicyName: projector
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [dynamodb:DescribeStream, dynamodb:GetRecords, dynamodb:GetShardIterator]
                Resource: !GetAtt Table.StreamArn
              - Effect: Allow
                Action: dynamodb:ListStreams
                Resource: "*"  # This action does not support resource-level permissions.
              - {Sid: ReportLostRecords, Effect: Allow, Action: "sqs:SendMessage", Resource: !GetAtt ProjectorFailures.Arn}
              - Effect: Allow
                Action: dynamodb:BatchGetItem
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike: {dynamodb:LeadingKeys: ["run#*", "thread#*", "handling#*"]}
              - Effect: Allow
                Action: s3:GetObject
                Resource: [!Sub "${Bucket.Arn}/dossiers/*", !Sub "${Bucket.Arn}/inbound/*"]
              - Effect: Allow
                Action: s3:ListBucket
                Resource: !GetAtt Bucket.Arn
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt LogGroup.Arn
              - Effect: Allow
                Action: [xray:PutTraceSegments, xray:PutTelemetryRecords]
                Resource: "*"

  # A message here names a range of the stream that was given up on. It holds no keys, and cannot be redriven.
  ProjectorFailures:
    Type: AWS::SQS::Queue
    Properties: {SqsManagedSseEnabled: true, MessageRetentionPeriod: 1209600}

  # CloudFormation cannot create tables or roles in a database, so it calls this function to do that.

  DatabaseSetup:
    Type: Custom::DatabaseSetup
    # New tables are filled by reconcile and the projector, which must have the new code by then.
    DependsOn: [ProjectorFunction, ReconcileFunction]
    Properties:
      ServiceToken: !GetAtt DatabaseSetupFunction.Arn
      ServiceTimeout: 900
      IamRoles:
        - !GetAtt ProjectorRole.Arn
        - !GetAtt ReconcileRole.Arn
        - !If [HasConsole, !GetAtt ConsoleRole.Arn, !Ref AWS::NoValue]
      # The function does not read these two. A change to either makes CloudFormation call it again.
      CodeVersion: !Ref DatabaseSetupFunction.Version
      Database: !If [HasCluster, !GetAtt DatabaseCluster.Endpoint, !Ref DatabaseUrlSecret]

  DatabaseSetupFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: makefile, ContextPath: infra, WorkingDirectory: .}
    Properties:
      Handler: replydesk.tasks.database_setup.handler
      Role: !GetAtt DatabaseSetupRole.Arn
      AutoPublishAlias: current  # Makes SAM publish a version whenever the code changes.
      Environment:
        Variables:
          REPLYDESK_DATABASE_ENDPOINT: !If [HasCluster, !GetAtt DatabaseCluster.Endpoint, ""]
          REPLYDESK_DATABASE_ROLE: admin
          REPLYDESK_DATABASE_URL_SECRET: !Ref DatabaseUrlSecret
      Timeout: 600
      MemorySize: 512

  DatabaseSetupRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: "sts:AssumeRole"}]
      Policies:
        - PolicyName: database-setup
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - !If
                - HasCluster
                - {Effect: Allow, Action: "dsql:DbConnectAdmin", Resource: !GetAtt DatabaseCluster.ResourceArn}
                - Effect: Allow
                  Action: secretsmanager:GetSecretValue
                  Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${DatabaseUrlSecret}-??????
              - {Sid: StartTheFill, Effect: Allow, Action: "sqs:SendMessage", Resource: !GetAtt ReconcileQueue.Arn}
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt LogGroup.Arn
              - Effect: Allow
                Action: [xray:PutTraceSegments, xray:PutTelemetryRecords]
                Resource: "*"

  # Publish builds releases of the knowledge base. It fetches untrusted web pages, so it does not get RunnerPolicy and
  # has no access to mail, runs or threads.

  PublishFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: makefile, ContextPath: infra, WorkingDirectory: .}
    Properties:
      Handler: replydesk_admin.publish.handler
      Role: !GetAtt PublishRole.Arn
      Timeout: 900
      MemorySize: 3008
      EphemeralStorage: {Size: 10240}  # Fits the live index, the new one, and the one that a rollback checks.
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt PublishQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: 2}
        # The limit on concurrency is for each queue, so a changed setting never waits for a long build.
        Settings:
          Type: SQS
          Properties:
            Queue: !GetAtt SettingsQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: 2}
        Sync: {Type: Schedule, Properties: {Schedule: rate(1 day)}}

  PublishRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: "sts:AssumeRole"}]
      ManagedPolicyArns:
        - !Ref EmbeddingModelPolicy
        - !If [HasKey, !Ref ApiKeyPolicy, !Ref AWS::NoValue]
      Policies:
        - PolicyName: publish
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes, sqs:ChangeMessageVisibility]
                Resource: [!GetAtt PublishQueue.Arn, !GetAtt SettingsQueue.Arn]
              - Effect: Allow
                Action: [s3:GetObject, s3:PutObject]
                Resource:
                  - !Sub ${Bucket.Arn}/inputs/*
                  - !Sub ${Bucket.Arn}/releases/*
                  - !Sub ${Bucket.Arn}/sources/*
              - Sid: KeepVectorsOfAnUnfinishedBuild
                Effect: Allow
                Action: [s3:GetObject, s3:PutObject, s3:DeleteObject]
                Resource: !Sub ${Bucket.Arn}/vectors/*
              - {Sid: CarryOnALongBuild, Effect: Allow, Action: "sqs:SendMessage", Resource: !GetAtt PublishQueue.Arn}
              - Effect: Allow
                Action: s3:ListBucket
                Resource: !GetAtt Bucket.Arn
              - Effect: Allow
                Action: dynamodb:GetItem
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike: {dynamodb:LeadingKeys: [control, answers, settings, exams, "source#*", "publish#*"]}
              # The next three statements let publish find old releases and delete their indexes.
              - Effect: Allow
                Action: dynamodb:Query
                Resource: !Sub ${Table.Arn}/index/shelves
              - Effect: Allow
                Action: dynamodb:BatchGetItem
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike: {dynamodb:LeadingKeys: ["release#*"]}
              - Effect: Allow
                Action: s3:DeleteObject
                Resource: [!Sub "${Bucket.Arn}/releases/*/index.tar", !Sub "${Bucket.Arn}/releases/*/vectors.tar"]
              - Effect: Allow
                Action: dynamodb:PutItem
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike: {dynamodb:LeadingKeys: ["release#*", "source#*", "publish#*"]}
              - Effect: Allow
                Action: dynamodb:UpdateItem
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike: {dynamodb:LeadingKeys: [control]}
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt LogGroup.Arn
              - Effect: Allow
                Action: [xray:PutTraceSegments, xray:PutTelemetryRecords]
                Resource: "*"

  PublishQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 5400
      MessageRetentionPeriod: 1209600
      RedrivePolicy: {deadLetterTargetArn: !GetAtt PublishDeadLetters.Arn, maxReceiveCount: 8}

  SettingsQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 5400
      MessageRetentionPeriod: 1209600
      RedrivePolicy: {deadLetterTargetArn: !GetAtt PublishDeadLetters.Arn, maxReceiveCount: 8}

  PublishDeadLetters:
    Type: AWS::SQS::Queue
    Properties: {SqsManagedSseEnabled: true, MessageRetentionPeriod: 1209600}

  # The console is the web app for staff. It queues work for the other functions, and cannot itself send mail, run an
  # action, call a chat model or build a release.
  # The API is a separate resource with no dependencies, because the function and the user pool's client need its URL.

  ConsoleApi:
    Type: AWS::ApiGatewayV2::Api
    Condition: HasConsole
    Properties:
      Name: !Sub ${AWS::StackName}-console
      ProtocolType: HTTP

  ConsoleIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Condition: HasConsole
    Properties:
      ApiId: !Ref ConsoleApi
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt ConsoleFunction.Arn
      PayloadFormatVersion: "2.0"

  ConsoleRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: HasConsole
    Properties:
      ApiId: !Ref ConsoleApi
      RouteKey: $default
      Target: !Sub integrations/${ConsoleIntegration}

  # Access logging is off, because the log would contain the email addresses that staff search for.
  ConsoleStage:
    Type: AWS::ApiGatewayV2::Stage
    Condition: HasConsole
    Properties:
      ApiId: !Ref ConsoleApi
      StageName: $default
      AutoDeploy: true
      # Without throttling, a stranger could use up the account's Lambda concurrency, which the pipeline needs.
      DefaultRouteSettings: {ThrottlingRateLimit: 25, ThrottlingBurstLimit: 100}

  ConsolePermission:
    Type: AWS::Lambda::Permission
    Condition: HasConsole
    Properties:
      FunctionName: !Ref ConsoleFunction
      Action: lambda:InvokeFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${ConsoleApi}/*

  ConsoleFunction:
    Type: AWS::Serverless::Function
    Condition: HasConsole
    Metadata: {BuildMethod: makefile, ContextPath: infra, WorkingDirectory: .}
    Properties:
      Handler: replydesk_admin.console.hosted.handler
      Role: !GetAtt ConsoleRole.Arn
      Timeout: 600  # The API stops waiting after 30 seconds, but an erasure should still finish.
      MemorySize: 1769
      Environment:
        Variables:
          REPLYDESK_CONSOLE: !Ref Console
          REPLYDESK_CONSOLE_URL: !GetAtt ConsoleApi.ApiEndpoint
          REPLYDESK_USER_POOL: !If [HasUserPool, !Ref UserPool, ""]
          REPLYDESK_OIDC_ISSUER: !If [HasUserPool, !GetAtt UserPool.ProviderURL, !Ref OidcIssuer]
          REPLYDESK_OIDC_CLIENT_ID: !If [HasUserPool, !Ref UserPoolClient, !Ref OidcClientId]
          REPLYDESK_OIDC_CLIENT_SECRET: !If [HasOidcSecret, !Ref OidcClientSecret, ""]
          REPLYDESK_DATABASE_ENDPOINT: !If [HasCluster, !GetAtt DatabaseCluster.Endpoint, ""]
          REPLYDESK_DATABASE_ROLE: replydesk
          REPLYDESK_DATABASE_URL_SECRET: !Ref DatabaseUrlSecret

  # The console can change who may sign in. It cannot make an API token, or delete from the audit log.
  ConsoleRole:
    Type: AWS::IAM::Role
    Condition: HasConsole
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: "sts:AssumeRole"}]
      ManagedPolicyArns:
        - !Ref RunnerPolicy
        - !Ref EmbeddingModelPolicy
        - !Ref DatabasePolicy
        - !If [HasKey, !Ref ApiKeyPolicy, !Ref AWS::NoValue]
      Policies:
        - PolicyName: console
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Sid: QueueWork
                Effect: Allow
                Action: sqs:SendMessage
                Resource:
                  - !GetAtt IntakeQueue.Arn
                  - !GetAtt RetrieveQueue.Arn
                  - !GetAtt DraftQueue.Arn
                  - !GetAtt ActQueue.Arn
                  - !GetAtt SendQueue.Arn
                  - !GetAtt EscalateQueue.Arn
                  - !GetAtt ReconcileQueue.Arn
                  - !GetAtt PublishQueue.Arn
                  - !GetAtt SettingsQueue.Arn
              - {Sid: AnnounceOutcomes, Effect: Allow, Action: "sns:Publish", Resource: !Ref OutcomesTopic}
              - Effect: Allow
                Action: dynamodb:Query
                Resource: !Sub ${Table.Arn}/index/*
              - Effect: Allow
                Action: dynamodb:PutItem
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike:
                    dynamodb:LeadingKeys: ["handling#*", "session#*", "audit#*", "suggestion#*", answers, topics, cases, previews, settings]
              - Effect: Allow
                Action: dynamodb:UpdateItem
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike: {dynamodb:LeadingKeys: ["thread#*", "present#*", "count#assist#*", control]}
              - Effect: Allow
                Action: dynamodb:DeleteItem
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike:
                    dynamodb:LeadingKeys: ["session#*", "thread#*", "handling#*", "id#*", "suppressed#*", "suggestion#*"]
              - Effect: Allow
                Action: s3:GetObject
                Resource: !Sub ${Bucket.Arn}/*
              - Effect: Allow
                Action: s3:PutObject
                Resource:
                  - !Sub ${Bucket.Arn}/dossiers/*
                  - !Sub ${Bucket.Arn}/inputs/*
                  - !Sub ${Bucket.Arn}/gaps/*
              - Sid: ManageIncidents
                Effect: Allow
                Action: [dynamodb:PutItem, dynamodb:UpdateItem, dynamodb:DeleteItem]
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike: {dynamodb:LeadingKeys: [incidents, "incidents#*", "incident#*", "affected#*"]}
              - Sid: ManagePeople
                Effect: Allow
                Action: [dynamodb:PutItem, dynamodb:UpdateItem, dynamodb:DeleteItem]
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike: {dynamodb:LeadingKeys: ["user#*"]}
              - Sid: RememberWhoWasRemoved
                Effect: Allow
                Action: dynamodb:PutItem
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike: {dynamodb:LeadingKeys: ["removed#*"]}
              - !If
                - HasUserPool
                - Sid: InvitePeople
                  Effect: Allow
                  Action: [cognito-idp:AdminGetUser, cognito-idp:AdminCreateUser, cognito-idp:AdminDeleteUser]
                  Resource: !GetAtt UserPool.Arn
                - !Ref AWS::NoValue
              - Sid: EraseMail
                Effect: Allow
                Action: s3:DeleteObject
                Resource: [!Sub "${Bucket.Arn}/inbound/*", !Sub "${Bucket.Arn}/gaps/*"]
              - Sid: FindDeadLetters
                Effect: Allow
                Action: sqs:GetQueueAttributes
                Resource:
                  - !GetAtt IntakeQueue.Arn
                  - !GetAtt RetrieveQueue.Arn
                  - !GetAtt DraftQueue.Arn
                  - !GetAtt ActQueue.Arn
                  - !GetAtt SendQueue.Arn
                  - !GetAtt EscalateQueue.Arn
                  - !GetAtt ReconcileQueue.Arn
                  - !GetAtt PublishQueue.Arn
              - Sid: EraseDeadLetters
                Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:ChangeMessageVisibility, sqs:DeleteMessage]
                Resource:
                  - !GetAtt IntakeDeadLetters.Arn
                  - !GetAtt RetrieveDeadLetters.Arn
                  - !GetAtt DraftDeadLetters.Arn
                  - !GetAtt ActDeadLetters.Arn
                  - !GetAtt SendDeadLetters.Arn
                  - !GetAtt EscalateDeadLetters.Arn
                  - !GetAtt ReconcileDeadLetters.Arn
                  - !GetAtt PublishDeadLetters.Arn
              - !If
                - HasOidcSecret
                - Effect: Allow
                  Action: secretsmanager:GetSecretValue
                  Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${OidcClientSecret}-??????
                - !Ref AWS::NoValue

  UserPool:
    Type: AWS::Cognito::UserPool
    Condition: HasUserPool
    Properties:
      UserPoolName: !Sub ${AWS::StackName}-console
      UserPoolTier: ESSENTIALS  # This is the lowest tier that includes managed login.
      UsernameAttributes: [email]
      UsernameConfiguration: {CaseSensitive: false}
      # The access list identifies users by email address, so they must not be able to change theirs.
      Schema: [{Name: email, AttributeDataType: String, Required: true, Mutable: false}]
      AutoVerifiedAttributes: [email]
      AccountRecoverySetting:
        RecoveryMechanisms: [{Name: verified_email, Priority: 1}]
      Policies:
        PasswordPolicy: {MinimumLength: 14, TemporaryPasswordValidityDays: 7}
      AdminCreateUserConfig:
        AllowAdminCreateUserOnly: true
        InviteMessageTemplate:
          EmailSubject: !Sub Your sign-in for ${Address}
          EmailMessage: !Sub >-
            You can now work on the support inbox at ${ConsoleApi.ApiEndpoint}<br><br>
            Sign in as {username} within 7 days, with this temporary password:<br>{####}

  UserPoolDomain:
    Type: AWS::Cognito::UserPoolDomain
    Condition: HasUserPool
    Properties:
      UserPoolId: !Ref UserPool
      # The domain must be lower case and unique in the region. A stack's name need not be, so we use the stack's id.
      Domain: !Sub ["replydesk-${Id}", {Id: !Select [2, !Split [/, !Ref AWS::StackId]]}]
      ManagedLoginVersion: 2

  UserPoolClient:
    Type: AWS::Cognito::UserPoolClient
    Condition: HasUserPool
    Properties:
      UserPoolId: !Ref UserPool
      SupportedIdentityProviders: [COGNITO]
      AllowedOAuthFlowsUserPoolClient: true
      AllowedOAuthFlows: [code]
      AllowedOAuthScopes: [openid, email]
      CallbackURLs: [!Sub "${ConsoleApi.ApiEndpoint}/auth/callback"]
      PreventUserExistenceErrors: ENABLED

  # Managed login shows no page until its client has a style.
  UserPoolStyle:
    Type: AWS::Cognito::ManagedLoginBranding
    Condition: HasUserPool
    Properties:
      UserPoolId: !Ref UserPool
      ClientId: !Ref UserPoolClient
      UseCognitoProvidedValues: true

  # The operator's policy and the dashboard.

  OperatorPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: What the commands with --stack do to the stack. It can read every customer's mail.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: cloudformation:DescribeStacks
            Resource: !Ref AWS::StackId
          - Effect: Allow
            Action:
              - dynamodb:GetItem
              - dynamodb:BatchGetItem
              - dynamodb:Query
              - dynamodb:PutItem
              - dynamodb:UpdateItem
              - dynamodb:DeleteItem
            Resource: [!GetAtt Table.Arn, !Sub "${Table.Arn}/index/*"]
          - Effect: Allow
            Action: [s3:ListBucket, s3:GetObject, s3:PutObject, s3:DeleteObject]
            Resource: [!GetAtt Bucket.Arn, !Sub "${Bucket.Arn}/*"]
          - Effect: Allow
            Action: [sqs:GetQueueAttributes, sqs:SendMessage]
            Resource:
              - !GetAtt IntakeQueue.Arn
              - !GetAtt RetrieveQueue.Arn
              - !GetAtt DraftQueue.Arn
              - !GetAtt ActQueue.Arn
              - !GetAtt SendQueue.Arn
              - !GetAtt EscalateQueue.Arn
              - !GetAtt ReconcileQueue.Arn
              - !GetAtt PublishQueue.Arn
              - !GetAtt SettingsQueue.Arn
          - Effect: Allow
            Action: [sqs:ReceiveMessage, sqs:ChangeMessageVisibility, sqs:DeleteMessage]
            Resource:
              - !GetAtt IntakeDeadLetters.Arn
              - !GetAtt RetrieveDeadLetters.Arn
              - !GetAtt DraftDeadLetters.Arn
              - !GetAtt ActDeadLetters.Arn
              - !GetAtt SendDeadLetters.Arn
              - !GetAtt EscalateDeadLetters.Arn
              - !GetAtt ReconcileDeadLetters.Arn
              - !GetAtt PublishDeadLetters.Arn
          - Effect: Allow
            Action: sns:Publish
            Resource: !Ref OutcomesTopic
          - Effect: Allow
            Action: sns:ListSubscriptionsByTopic
            Resource: !Ref AlarmTopic
          # DSQL's other roles are granted to IAM roles one by one, and the stack does not know who has this policy.
          - !If
            - HasCluster
            - {Effect: Allow, Action: "dsql:DbConnectAdmin", Resource: !GetAtt DatabaseCluster.ResourceArn}
            - Effect: Allow
              Action: secretsmanager:GetSecretValue
              Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${DatabaseUrlSecret}-??????
          - !If
            - HasUserPool
            - Effect: Allow
              Action: [cognito-idp:AdminGetUser, cognito-idp:AdminCreateUser, cognito-idp:AdminDeleteUser]
              Resource: !GetAtt UserPool.Arn
            - !Ref AWS::NoValue
          - Sid: ConnectAndTestConnectors
            Effect: Allow
            Action: [secretsmanager:CreateSecret, secretsmanager:PutSecretValue, secretsmanager:GetSecretValue]
            Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:replydesk/${Table}/*
          - Sid: Doctor
            Effect: Allow
            Action: [ses:GetAccount, ses:GetEmailIdentity, ses:DescribeActiveReceiptRuleSet]
            Resource: "*"
          # `replydesk doctor` can send a test email. This is like SendMailPolicy, but the only recipient is the support address.
          - Sid: Probe
            Effect: Allow
            Action: [ses:SendEmail, ses:SendRawEmail]
            Resource: !Sub arn:${AWS::Partition}:ses:${AWS::Region}:${AWS::AccountId}:identity/*
            Condition:
              StringEquals: {ses:FromAddress: !Ref Address}
              ForAllValues:StringEquals: {ses:Recipients: [!Ref Address]}
          - Effect: Allow
            Action: [ses:SendEmail, ses:SendRawEmail]
            Resource: !Sub arn:${AWS::Partition}:ses:${AWS::Region}:${AWS::AccountId}:configuration-set/${ConfigurationSet}
            Condition:
              ForAllValues:StringEquals: {ses:Recipients: [!Ref Address]}
          - Effect: Allow
            Action: bedrock:InvokeModel
            Resource:
              - !Sub arn:${AWS::Partition}:bedrock:*::foundation-model/${ChatModel}
              - !Sub arn:${AWS::Partition}:bedrock:${AWS::Region}::foundation-model/${EmbeddingModel}
              - !Sub arn:${AWS::Partition}:bedrock:${AWS::Region}:${AWS::AccountId}:inference-profile/*.${ChatModel}
              - !Sub arn:${AWS::Partition}:bedrock:*::foundation-model/${JudgeModel}
              - !Sub arn:${AWS::Partition}:bedrock:${AWS::Region}:${AWS::AccountId}:inference-profile/*.${JudgeModel}
              - !Sub arn:${AWS::Partition}:bedrock:${AWS::Region}:${AWS::AccountId}:project/*

  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Properties:
      DashboardName: !Sub ${AWS::StackName}-${AWS::Region}
      DashboardBody: !Sub |
        {"start": "-P1D", "widgets": [
          {"type": "alarm", "width": 24, "height": 3, "properties": {"title": "Alarms", "alarms": [
            "arn:${AWS::Partition}:cloudwatch:${AWS::Region}:${AWS::AccountId}:alarm:${AWS::StackName}-dead-letters",
            "arn:${AWS::Partition}:cloudwatch:${AWS::Region}:${AWS::AccountId}:alarm:${AWS::StackName}-stuck-mail",
            "arn:${AWS::Partition}:cloudwatch:${AWS::Region}:${AWS::AccountId}:alarm:${AWS::StackName}-backlog",
            "arn:${AWS::Partition}:cloudwatch:${AWS::Region}:${AWS::AccountId}:alarm:${AWS::StackName}-function-errors",
            "arn:${AWS::Partition}:cloudwatch:${AWS::Region}:${AWS::AccountId}:alarm:${AWS::StackName}-sweep-silent",
            "arn:${AWS::Partition}:cloudwatch:${AWS::Region}:${AWS::AccountId}:alarm:${AWS::StackName}-stale-source",
            "arn:${AWS::Partition}:cloudwatch:${AWS::Region}:${AWS::AccountId}:alarm:${AWS::StackName}-read-model-behind",
            "arn:${AWS::Partition}:cloudwatch:${AWS::Region}:${AWS::AccountId}:alarm:${AWS::StackName}-read-model-incomplete",
            "arn:${AWS::Partition}:cloudwatch:${AWS::Region}:${AWS::AccountId}:alarm:${AWS::StackName}-receive-failures",
            "arn:${AWS::Partition}:cloudwatch:${AWS::Region}:${AWS::AccountId}:alarm:${AWS::StackName}-bounces",
            "arn:${AWS::Partition}:cloudwatch:${AWS::Region}:${AWS::AccountId}:alarm:${AWS::StackName}-unknown-actions",
            "arn:${AWS::Partition}:cloudwatch:${AWS::Region}:${AWS::AccountId}:alarm:${AWS::StackName}-reputation",
            "arn:${AWS::Partition}:cloudwatch:${AWS::Region}:${AWS::AccountId}:alarm:${AWS::StackName}-handovers"]}},
          {"type": "metric", "width": 12, "height": 6, "properties": {
            "title": "Outcomes an hour", "region": "${AWS::Region}", "stat": "Sum", "period": 3600, "stacked": true,
            "metrics": [
              ["replydesk", "Replied", "service", "${AWS::StackName}"],
              ["replydesk", "Escalated", "service", "${AWS::StackName}"],
              ["replydesk", "Review", "service", "${AWS::StackName}"],
              ["replydesk", "Merged", "service", "${AWS::StackName}"],
              ["replydesk", "Closed", "service", "${AWS::StackName}"],
              ["replydesk", "Ignored", "service", "${AWS::StackName}"],
              ["replydesk", "Quarantined", "service", "${AWS::StackName}"],
              ["replydesk", "Duplicate", "service", "${AWS::StackName}"],
              ["replydesk", "Staff", "service", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 12, "height": 6, "properties": {
            "title": "Stalled emails, failed deliveries and stale sources", "region": "${AWS::Region}", "stat": "Sum", "period": 900,
            "metrics": [
              ["replydesk", "Stalled", "service", "${AWS::StackName}"],
              ["replydesk", "StaleSources", "service", "${AWS::StackName}"],
              ["replydesk", "ActionUnknown", "service", "${AWS::StackName}"],
              ["replydesk", "ProjectionSkipped", "service", "${AWS::StackName}"],
              ["replydesk", "Bounced", "service", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 12, "height": 6, "properties": {
            "title": "Oldest message, seconds", "region": "${AWS::Region}", "stat": "Maximum", "period": 300,
            "metrics": [
              ["AWS/SQS", "ApproximateAgeOfOldestMessage", "QueueName", "${IntakeQueue.QueueName}", {"label": "intake"}],
              ["AWS/SQS", "ApproximateAgeOfOldestMessage", "QueueName", "${RetrieveQueue.QueueName}", {"label": "retrieve"}],
              ["AWS/SQS", "ApproximateAgeOfOldestMessage", "QueueName", "${DraftQueue.QueueName}", {"label": "draft"}],
              ["AWS/SQS", "ApproximateAgeOfOldestMessage", "QueueName", "${ActQueue.QueueName}", {"label": "act"}],
              ["AWS/SQS", "ApproximateAgeOfOldestMessage", "QueueName", "${SendQueue.QueueName}", {"label": "send"}],
              ["AWS/SQS", "ApproximateAgeOfOldestMessage", "QueueName", "${EscalateQueue.QueueName}", {"label": "escalate"}],
              ["AWS/SQS", "ApproximateAgeOfOldestMessage", "QueueName", "${ReconcileQueue.QueueName}", {"label": "reconcile"}]]}},
          {"type": "metric", "width": 12, "height": 6, "properties": {
            "title": "Duration, 95th percentile", "region": "${AWS::Region}", "stat": "p95", "period": 300,
            "metrics": [
              ["AWS/Lambda", "Duration", "FunctionName", "${IntakeFunction}", {"label": "intake"}],
              ["AWS/Lambda", "Duration", "FunctionName", "${RetrieveFunction}", {"label": "retrieve"}],
              ["AWS/Lambda", "Duration", "FunctionName", "${DraftFunction}", {"label": "draft"}],
              ["AWS/Lambda", "Duration", "FunctionName", "${ActFunction}", {"label": "act"}],
              ["AWS/Lambda", "Duration", "FunctionName", "${SendFunction}", {"label": "send"}],
              ["AWS/Lambda", "Duration", "FunctionName", "${EscalateFunction}", {"label": "escalate"}],
              ["AWS/Lambda", "Duration", "FunctionName", "${ReconcileFunction}", {"label": "reconcile"}],
              ["AWS/Lambda", "Duration", "FunctionName", "${ProjectorFunction}", {"label": "projector"}]]}},
          {"type": "log", "width": 24, "height": 6, "properties": {
            "title": "Faults", "region": "${AWS::Region}", "view": "table",
            "query": "SOURCE '${LogGroup}' | filter level = 'WARNING' | stats count(*) as times by step, message | sort times desc"}}
        ]}

  # Alarms. docs/runbooks.md has a section for each.
  # An alarm with `Metrics` combines several metrics into one expression, `overall`. Each metric takes two lines:
  # the first names the resource, and the second says what is measured.

  AlarmTopic:
    Type: AWS::SNS::Topic
    Properties: {KmsMasterKeyId: !Ref TopicKey}

  AlarmSubscription:
    Type: AWS::SNS::Subscription
    Properties:
      TopicArn: !Ref AlarmTopic
      Protocol: email
      Endpoint: !If [HasAlarmEmail, !Ref AlarmEmail, !Ref FallbackInbox]

  DeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-dead-letters
      AlarmDescription: A message failed every attempt. See docs/runbooks.md#dead-letters
      AlarmActions: [!Ref AlarmTopic]
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      EvaluationPeriods: 1
      TreatMissingData: ignore
      Metrics:
        - {Id: overall, Expression: "SUM(METRICS())"}
        - {Id: intake, MetricStat: {Metric: {Dimensions: [{Name: QueueName, Value: !GetAtt IntakeDeadLetters.QueueName}],
           Namespace: AWS/SQS, MetricName: ApproximateNumberOfMessagesVisible}, Stat: Maximum, Period: 300}, ReturnData: false}
        - {Id: retrieve, MetricStat: {Metric: {Dimensions: [{Name: QueueName, Value: !GetAtt RetrieveDeadLetters.QueueName}],
           Namespace: AWS/SQS, MetricName: ApproximateNumberOfMessagesVisible}, Stat: Maximum, Period: 300}, ReturnData: false}
        - {Id: draft, MetricStat: {Metric: {Dimensions: [{Name: QueueName, Value: !GetAtt DraftDeadLetters.QueueName}],
           Namespace: AWS/SQS, MetricName: ApproximateNumberOfMessagesVisible}, Stat: Maximum, Period: 300}, ReturnData: false}
        - {Id: act, MetricStat: {Metric: {Dimensions: [{Name: QueueName, Value: !GetAtt ActDeadLetters.QueueName}],
           Namespace: AWS/SQS, MetricName: ApproximateNumberOfMessagesVisible}, Stat: Maximum, Period: 300}, ReturnData: false}
        - {Id: send, MetricStat: {Metric: {Dimensions: [{Name: QueueName, Value: !GetAtt SendDeadLetters.QueueName}],
           Namespace: AWS/SQS, MetricName: ApproximateNumberOfMessagesVisible}, Stat: Maximum, Period: 300}, ReturnData: false}
        - {Id: escalate, MetricStat: {Metric: {Dimensions: [{Name: QueueName, Value: !GetAtt EscalateDeadLetters.QueueName}],
           Namespace: AWS/SQS, MetricName: ApproximateNumberOfMessagesVisible}, Stat: Maximum, Period: 300}, ReturnData: false}
        - {Id: reconcile, MetricStat: {Metric: {Dimensions: [{Name: QueueName, Value: !GetAtt ReconcileDeadLetters.QueueName}],
           Namespace: AWS/SQS, MetricName: ApproximateNumberOfMessagesVisible}, Stat: Maximum, Period: 300}, ReturnData: false}
        - {Id: publish, MetricStat: {Metric: {Dimensions: [{Name: QueueName, Value: !GetAtt PublishDeadLetters.QueueName}],
           Namespace: AWS/SQS, MetricName: ApproximateNumberOfMessagesVisible}, Stat: Maximum, Period: 300}, ReturnData: false}

  StuckMailAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-stuck-mail
      AlarmDescription: An email has not moved for 30 minutes. See docs/runbooks.md#stuck-mail
      AlarmActions: [!Ref AlarmTopic]
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      Namespace: replydesk
      MetricName: Stalled
      Dimensions: [{Name: service, Value: !Ref AWS::StackName}]
      Statistic: Maximum
      Period: 900

  BacklogAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-backlog
      AlarmDescription: A message has waited 30 minutes in a queue. See docs/runbooks.md#backlog
      AlarmActions: [!Ref AlarmTopic]
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1800
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      Metrics:
        - {Id: overall, Expression: "MAX(METRICS())"}
        - {Id: intake, MetricStat: {Metric: {Dimensions: [{Name: QueueName, Value: !GetAtt IntakeQueue.QueueName}],
           Namespace: AWS/SQS, MetricName: ApproximateAgeOfOldestMessage}, Stat: Maximum, Period: 300}, ReturnData: false}
        - {Id: retrieve, MetricStat: {Metric: {Dimensions: [{Name: QueueName, Value: !GetAtt RetrieveQueue.QueueName}],
           Namespace: AWS/SQS, MetricName: ApproximateAgeOfOldestMessage}, Stat: Maximum, Period: 300}, ReturnData: false}
        - {Id: draft, MetricStat: {Metric: {Dimensions: [{Name: QueueName, Value: !GetAtt DraftQueue.QueueName}],
           Namespace: AWS/SQS, MetricName: ApproximateAgeOfOldestMessage}, Stat: Maximum, Period: 300}, ReturnData: false}
        - {Id: act, MetricStat: {Metric: {Dimensions: [{Name: QueueName, Value: !GetAtt ActQueue.QueueName}],
           Namespace: AWS/SQS, MetricName: ApproximateAgeOfOldestMessage}, Stat: Maximum, Period: 300}, ReturnData: false}
        - {Id: send, MetricStat: {Metric: {Dimensions: [{Name: QueueName, Value: !GetAtt SendQueue.QueueName}],
           Namespace: AWS/SQS, MetricName: ApproximateAgeOfOldestMessage}, Stat: Maximum, Period: 300}, ReturnData: false}
        - {Id: escalate, MetricStat: {Metric: {Dimensions: [{Name: QueueName, Value: !GetAtt EscalateQueue.QueueName}],
           Namespace: AWS/SQS, MetricName: ApproximateAgeOfOldestMessage}, Stat: Maximum, Period: 300}, ReturnData: false}
        - {Id: reconcile, MetricStat: {Metric: {Dimensions: [{Name: QueueName, Value: !GetAtt ReconcileQueue.QueueName}],
           Namespace: AWS/SQS, MetricName: ApproximateAgeOfOldestMessage}, Stat: Maximum, Period: 300}, ReturnData: false}

  FunctionErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-function-errors
      AlarmDescription: Functions crash, or run out of time or memory. See docs/runbooks.md#function-errors
      AlarmActions: [!Ref AlarmTopic]
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 3
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      Metrics:
        - {Id: overall, Expression: "SUM(METRICS())"}
        - {Id: intake, MetricStat: {Metric: {Dimensions: [{Name: FunctionName, Value: !Ref IntakeFunction}],
           Namespace: AWS/Lambda, MetricName: Errors}, Stat: Sum, Period: 900}, ReturnData: false}
        - {Id: retrieve, MetricStat: {Metric: {Dimensions: [{Name: FunctionName, Value: !Ref RetrieveFunction}],
           Namespace: AWS/Lambda, MetricName: Errors}, Stat: Sum, Period: 900}, ReturnData: false}
        - {Id: draft, MetricStat: {Metric: {Dimensions: [{Name: FunctionName, Value: !Ref DraftFunction}],
           Namespace: AWS/Lambda, MetricName: Errors}, Stat: Sum, Period: 900}, ReturnData: false}
        - {Id: act, MetricStat: {Metric: {Dimensions: [{Name: FunctionName, Value: !Ref ActFunction}],
           Namespace: AWS/Lambda, MetricName: Errors}, Stat: Sum, Period: 900}, ReturnData: false}
        - {Id: send, MetricStat: {Metric: {Dimensions: [{Name: FunctionName, Value: !Ref SendFunction}],
           Namespace: AWS/Lambda, MetricName: Errors}, Stat: Sum, Period: 900}, ReturnData: false}
        - {Id: escalate, MetricStat: {Metric: {Dimensions: [{Name: FunctionName, Value: !Ref EscalateFunction}],
           Namespace: AWS/Lambda, MetricName: Errors}, Stat: Sum, Period: 900}, ReturnData: false}
        - {Id: reconcile, MetricStat: {Metric: {Dimensions: [{Name: FunctionName, Value: !Ref ReconcileFunction}],
           Namespace: AWS/Lambda, MetricName: Errors}, Stat: Sum, Period: 900}, ReturnData: false}
        - {Id: publish, MetricStat: {Metric: {Dimensions: [{Name: FunctionName, Value: !Ref PublishFunction}],
           Namespace: AWS/Lambda, MetricName: Errors}, Stat: Sum, Period: 900}, ReturnData: false}

  SweepSilentAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-sweep-silent
      AlarmDescription: The sweep has not run for an hour. See docs/runbooks.md#sweep-silent
      AlarmActions: [!Ref AlarmTopic]
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      EvaluationPeriods: 4
      TreatMissingData: breaching
      Namespace: replydesk
      MetricName: Stalled
      Dimensions: [{Name: service, Value: !Ref AWS::StackName}]
      Statistic: SampleCount
      Period: 900

  StaleSourceAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-stale-source
      AlarmDescription: A help centre or site has not been synced for three days. See docs/runbooks.md#stale-source
      AlarmActions: [!Ref AlarmTopic]
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      EvaluationPeriods: 1
      TreatMissingData: ignore
      Namespace: replydesk
      MetricName: StaleSources
      Dimensions: [{Name: service, Value: !Ref AWS::StackName}]
      Statistic: Maximum
      Period: 3600

  ReadModelBehindAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-read-model-behind
      AlarmDescription: Search and reports are 15 minutes behind the mail. See docs/runbooks.md#read-model
      AlarmActions: [!Ref AlarmTopic]
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 900000
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      Namespace: AWS/Lambda
      MetricName: IteratorAge
      Dimensions: [{Name: FunctionName, Value: !Ref ProjectorFunction}]
      Statistic: Maximum
      Period: 300

  ReadModelIncompleteAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-read-model-incomplete
      AlarmDescription: Some changes did not reach search and reports. See docs/runbooks.md#read-model
      AlarmActions: [!Ref AlarmTopic]
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      Metrics:
        - {Id: overall, Expression: "SUM(METRICS())"}
        - {Id: lost, MetricStat: {Metric: {Dimensions: [{Name: QueueName, Value: !GetAtt ProjectorFailures.QueueName}],
           Namespace: AWS/SQS, MetricName: NumberOfMessagesSent}, Stat: Sum, Period: 3600}, ReturnData: false}
        - {Id: skipped, MetricStat: {Metric: {Dimensions: [{Name: service, Value: !Ref AWS::StackName}],
           Namespace: replydesk, MetricName: ProjectionSkipped}, Stat: Sum, Period: 3600}, ReturnData: false}

  ReceiveFailuresAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-receive-failures
      AlarmDescription: SES accepted mail that it cannot pass on. See docs/runbooks.md#receive-failures
      AlarmActions: [!Ref AlarmTopic]
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      Metrics:
        - {Id: overall, Expression: "SUM(METRICS())"}
        - {Id: failed, MetricStat: {Metric: {Dimensions: [{Name: RuleName, Value: !Ref AWS::StackName}],
           Namespace: AWS/SES, MetricName: PublishFailure}, Stat: Sum, Period: 300}, ReturnData: false}
        - {Id: expired, MetricStat: {Metric: {Dimensions: [{Name: RuleName, Value: !Ref AWS::StackName}],
           Namespace: AWS/SES, MetricName: PublishExpired}, Stat: Sum, Period: 300}, ReturnData: false}
        - {Id: unqueued, MetricStat: {Metric: {Dimensions: [{Name: TopicName, Value: !GetAtt InboundTopic.TopicName}],
           Namespace: AWS/SNS, MetricName: NumberOfNotificationsFailed}, Stat: Sum, Period: 300}, ReturnData: false}

  BouncesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-bounces
      AlarmDescription: Our mail bounces or draws complaints. See docs/runbooks.md#bounces
      AlarmActions: [!Ref AlarmTopic]
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 3
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      Namespace: replydesk
      MetricName: Bounced
      Dimensions: [{Name: service, Value: !Ref AWS::StackName}]
      Statistic: Sum
      Period: 3600

  UnknownActionsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-unknown-actions
      AlarmDescription: An action may or may not have happened. See docs/runbooks.md#unknown-actions
      AlarmActions: [!Ref AlarmTopic]
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      Namespace: replydesk
      MetricName: ActionUnknown
      Dimensions: [{Name: service, Value: !Ref AWS::StackName}]
      Statistic: Sum
      Period: 300

  ReputationAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-reputation
      AlarmDescription: The account is near the rates at which SES reviews it. See docs/runbooks.md#reputation
      AlarmActions: [!Ref AlarmTopic]
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 0.8
      EvaluationPeriods: 1
      TreatMissingData: ignore
      Metrics:
        - {Id: overall, Expression: "MAX([bounces / 0.05, complaints / 0.001])"}
        - {Id: bounces, MetricStat: {Metric: {
           Namespace: AWS/SES, MetricName: Reputation.BounceRate}, Stat: Maximum, Period: 3600}, ReturnData: false}
        - {Id: complaints, MetricStat: {Metric: {
           Namespace: AWS/SES, MetricName: Reputation.ComplaintRate}, Stat: Maximum, Period: 3600}, ReturnData: false}

  HandoversAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-handovers
      AlarmDescription: More mail than usual is going to staff. See docs/runbooks.md#handovers
      AlarmActions: [!Ref AlarmTopic]
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: !Ref HandoverAlarmPerHour
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      Namespace: replydesk
      MetricName: Escalated
      Dimensions: [{Name: service, Value: !Ref AWS::StackName}]
      Statistic: Sum
      Period: 3600

# Commands that are given --stack read these outputs to find the stack's resources.
Outputs:
  Version: {Value: 0.7.0}
  Address: {Value: !Ref Address}
  FallbackInbox: {Value: !Ref FallbackInbox}
  Table: {Value: !Ref Table}
  Bucket: {Value: !Ref Bucket}
  ConfigurationSet: {Value: !Ref AWS::StackName}
  OutcomesTopic: {Value: !Ref OutcomesTopic}
  AlarmTopic: {Value: !Ref AlarmTopic}
  IntakeQueue: {Value: !Ref IntakeQueue}
  RetrieveQueue: {Value: !Ref RetrieveQueue}
  DraftQueue: {Value: !Ref DraftQueue}
  ActQueue: {Value: !Ref ActQueue}
  SendQueue: {Value: !Ref SendQueue}
  EscalateQueue: {Value: !Ref EscalateQueue}
  ReconcileQueue: {Value: !Ref ReconcileQueue}
  PublishQueue: {Value: !Ref PublishQueue}
  SettingsQueue: {Value: !Ref SettingsQueue}
  DatabaseEndpoint: {Condition: HasCluster, Value: !GetAtt DatabaseCluster.Endpoint}
  DatabaseUrlSecret: {Condition: HasDatabaseUrl, Value: !Ref DatabaseUrlSecret}
  LogGroup: {Value: !Ref LogGroup}
  OperatorPolicy: {Value: !Ref OperatorPolicy}
  ApiKeyPolicy: {Condition: HasKey, Value: !Ref ApiKeyPolicy}
  JudgeApiKeyPolicy: {Condition: HasJudgeKey, Value: !Ref JudgeApiKeyPolicy}
  Dashboard: {Value: !Ref Dashboard}
  ConsoleUrl: {Condition: HasConsole, Value: !GetAtt ConsoleApi.ApiEndpoint}
  UserPool: {Condition: HasUserPool, Value: !Ref UserPool}
