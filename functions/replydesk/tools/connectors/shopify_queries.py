"""Every GraphQL document that is sent to Shopify. The tests validate each against Shopify's schema for `VERSION`.

Amounts are read in the currency that the customer paid in, which Shopify calls the presentment currency.
"""

VERSION = "2026-10"

_MONEY = "{ presentmentMoney { amount currencyCode } }"
_PAGE = "pageInfo { hasNextPage endCursor }"
_ADDRESS = "firstName lastName company address1 address2 city provinceCode zip countryCodeV2"
_REFUND = f"id note transactions(first: 50) {{ nodes {{ kind status amountSet {_MONEY} }} }}"

SEARCH_ORDERS = f"""
query SearchOrders($search: String!, $after: String) {{
  orders(first: 100, after: $after, query: $search, sortKey: CREATED_AT, reverse: true) {{
    nodes {{ id email name confirmationNumber processedAt }}
    {_PAGE}
  }}
}}"""

ORDER = f"""
query Order($id: ID!, $after: String) {{
  order(id: $id) {{
    id email name confirmationNumber processedAt cancelledAt
    displayFinancialStatus displayFulfillmentStatus returnStatus
    totalPriceSet {_MONEY}
    totalRefundedSet {_MONEY}
    shippingAddress {{ {_ADDRESS} }}
    lineItems(first: 50, after: $after) {{
      nodes {{ name quantity currentQuantity unfulfilledQuantity originalUnitPriceSet {_MONEY} }}
      {_PAGE}
    }}
    fulfillments {{
      status displayStatus createdAt estimatedDeliveryAt deliveredAt
      trackingInfo {{ company number url }}
      fulfillmentLineItems(first: 20) {{ nodes {{ quantity lineItem {{ name }} }} pageInfo {{ hasNextPage }} }}
    }}
  }}
}}"""

PAYMENTS = f"""
query Payments($id: ID!) {{
  order(id: $id) {{
    email
    disputes {{ status }}
    transactions {{ kind status }}
    refunds {{ {_REFUND} }}
    suggestedRefund(suggestFullRefund: true) {{
      maximumRefundableSet {_MONEY}
      suggestedTransactions {{
        gateway formattedGateway
        amountSet {_MONEY}
        maximumRefundableSet {_MONEY}
        parentTransaction {{ id manualPaymentGateway }}
        paymentDetails {{ ... on CardPaymentDetails {{ company number }} }}
      }}
    }}
  }}
}}"""

PHONE = "query Phone($id: ID!) { order(id: $id) { email shippingAddress { phone } } }"

RETURNABLE = f"""
query Returnable($id: ID!, $after: String) {{
  returnableFulfillments(orderId: $id, first: 3, after: $after) {{
    nodes {{
      returnableFulfillmentLineItems(first: 100) {{
        nodes {{ quantity fulfillmentLineItem {{ id lineItem {{ id name }} }} }}
        pageInfo {{ hasNextPage }}
      }}
    }}
    {_PAGE}
  }}
}}"""

CANCEL = """
mutation Cancel($id: ID!, $refund: Boolean!) {
  orderCancel(
    orderId: $id, reason: CUSTOMER, restock: true, notifyCustomer: false,
    refundMethod: { originalPaymentMethodsRefund: $refund }, staffNote: "Cancelled by replydesk."
  ) {
    jobResult { id }
    orderCancelUserErrors { code }
  }
}"""

CANCEL_STATUS = "query CancelStatus($id: ID!) { node(id: $id) { ... on OrderCancelJobResult { status } } }"

UPDATE_ADDRESS = f"""
mutation UpdateAddress($id: ID!, $address: MailingAddressInput!) {{
  orderUpdate(input: {{ id: $id, shippingAddress: $address }}) {{
    order {{ shippingAddress {{ {_ADDRESS} }} }}
    userErrors {{ field }}
  }}
}}"""

REFUND = f"""
mutation Refund($input: RefundInput!, $key: String!) {{
  refundCreate(input: $input) @idempotent(key: $key) {{
    refund {{ {_REFUND} }}
    userErrors {{ field }}
  }}
}}"""

REQUEST_RETURN = """
mutation RequestReturn($input: ReturnRequestInput!) {
  returnRequest(input: $input) {
    return { name status }
    userErrors { code }
  }
}"""

SCOPES = "query Scopes { currentAppInstallation { accessScopes { handle } } }"

PROTECTED_DATA = """
query ProtectedData {
  orders(first: 10, sortKey: CREATED_AT, reverse: true) { nodes { email shippingAddress { firstName address1 phone } } }
}"""
